#include "tui/commands/help.h"

enum { COMMAND_COLUMN = 44, FLAG_COLUMN = 30 };

static const struct {
    enum flag_group group;
    const char *text;
} terms[] = {
    {FLAGS_SOURCE, "SOURCE  SOCKET | FILE | -p PID | -- COMMAND [ARG...]\n"},
    {FLAGS_PROFILE, "TYPE    cpu | wall | offcpu | heap | allocs | mmap | block | mutex | threads\n"
                    "        | threadcreate | faults | fds | a custom profile;\n"
                    "        by default cpu, or a file's own\n"},
    {FLAGS_RANGE, "TIME    14:02 | 14:02:10 | 2026-03-01T14:02:10Z | -5m, from the end\n"},
    {FLAGS_OUTPUT,
     "FILE    .folded  .pb.gz  .svg  .json (d3)  .txt  .trace (a timeline)\n"
     "        .proftop (with history); - is standard input, or folded text on output\n"},
};

static void end_line(struct buffer *out, size_t start, int column, const char *help) {
    buffer_format(out, "%*s%s\n", column - (int)(out->count - start), "", help);
}

static void write_command(const struct command *command, struct buffer *out) {
    size_t start = out->count;
    buffer_format(out, "  proftop %s%s%s", command->name, *command->name ? " " : "",
                  command->usage);
    end_line(out, start, COMMAND_COLUMN + 1, command->help);
}

static void write_flag(const struct flag *flag, struct buffer *out) {
    size_t start = out->count;
    if (flag->letter)
        buffer_format(out, "  -%c, ", flag->letter);
    else
        buffer_add_text(out, "      ");
    buffer_format(out, "--%s %s", flag->name, flag->argument ?: "");
    end_line(out, start, FLAG_COLUMN, flag->help);
}

void help_write(const struct command *command, struct buffer *out) {
    bool shows_all = command == commands;
    buffer_add_text(out, "Usage:\n");
    for (const struct command *each = commands; each->name; each++)
        if (shows_all || each == command)
            write_command(each, out);
    buffer_add_text(out, "\n");
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (shows_all || (command->flag_groups & terms[i].group))
            buffer_add_text(out, terms[i].text);
    buffer_add_text(out, "\nOptions:\n");
    for (const struct flag *flag = flags; flag->name; flag++)
        if (shows_all || command_takes(command, flag))
            write_flag(flag, out);
    if (shows_all)
        buffer_add_text(out, "\nproftop record --help, and so on, list what each command takes.\n"
                             "In the screens, ? lists the keys. See also man proftop.\n");
}
