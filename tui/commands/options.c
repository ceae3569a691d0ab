#include "tui/commands/options.h"

#include "core/base/text.h"
#include "probes/protocol/collector_protocol.h"
#include "tui/commands/commands.h"

#include <sys/stat.h>

enum { DEFAULT_ROWS = 25 };

static const struct command *find_command(const char *word) {
    for (const struct command *command = commands + 1; word && command->name; command++)
        if (strcmp(command->name, word) == 0)
            return command;
    return commands;
}

/* Finds "--name", "--name=value", "-x" or "-xvalue", and the value if it is in the word. */
static const struct flag *find_flag(const char *word, const char **value) {
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *value = !word[length] ? NULL : word + length + (word[1] == '-');
    for (const struct flag *flag = flags; flag->name; flag++)
        if (word[1] == '-'
                ? strlen(flag->name) == length - 2 && text_starts_with(word + 2, flag->name)
                : flag->letter == word[1])
            return flag;
    return NULL;
}

static bool refuse_flag(const struct command *command, const char *word, const struct flag *flag,
                        struct error *error) {
    const char *space = *command->name ? " " : "";
    if (!flag)
        return fail(error, "unknown option %s; see proftop%s%s --help", word, space, command->name);
    const struct command *owner = commands;
    while (!command_takes(owner, flag))
        owner++;
    return fail(error, "%s is an option of proftop %s, not of %s; see proftop%s%s --help", word,
                *owner->name ? owner->name : "SOURCE", *space ? command->name : "the screens",
                space, command->name);
}

/* Moves `*at` to the flag's last word. */
static bool parse_flag(struct options *options, char ***at, struct error *error) {
    const char *word = **at, *value;
    const struct flag *flag = find_flag(word, &value);
    if (!flag || !command_takes(options->command, flag))
        return refuse_flag(options->command, word, flag, error);
    if (!flag->argument && value)
        return fail(error, "--%s takes no value", flag->name);
    int length = word[1] == '-' ? (int)strcspn(word, "=") : 2;
    if (flag->argument && !value && (!(value = *++*at) || strcmp(value, "--") == 0))
        return fail(error, "%s needs a value: %s %s", word, word, flag->argument);
    return flag->parse((char *)options + flag->field, value, error) ||
           fail(error, "%.*s: %s", length, word, error->message);
}

static bool parse_words(struct options *options, char **at, struct error *error) {
    for (; *at && strcmp(*at, "--") != 0; at++) {
        if ((*at)[0] != '-' || !(*at)[1])
            array_push(&options->paths, *at);
        else if (!parse_flag(options, &at, error))
            return false;
    }
    if (*at && options->command->input == TAKES_FILES)
        while (*++at)
            array_push(&options->paths, *at);
    if (*at && !at[1])
        return fail(error, "put the command to run after --");
    options->source.command = *at ? at + 1 : NULL;
    return true;
}

static bool choose_source(struct options *options, struct error *error) {
    struct source_request *source = &options->source;
    size_t count = options->paths.count + (source->pid != 0) + (source->command != NULL);
    enum command_input input = options->command->input;
    if (count == 0 && input == TAKES_FILES)
        return fail(error, "name the files to read; see proftop %s --help", options->command->name);
    if (count == 0 && input == TAKES_SOURCE)
        return fail(error,
                    "name a source: SOCKET, FILE, -p PID or -- COMMAND; see proftop %s --help",
                    options->command->name);
    if (count > 1 && input != TAKES_FILES)
        return fail(error, "give only one source, and put -- before a command to run; see proftop "
                           "--help");
    source->kind = source->command ? SOURCE_COMMAND : source->pid ? SOURCE_PROCESS : SOURCE_PATH;
    source->path = options->paths.count ? options->paths.items[0] : NULL;
    source->settings.when = options->conditions.items;
    if (!source->path)
        settings_inherit_incidents(&source->settings);
    return true;
}

static bool choose_scale(struct options *options, struct error *error) {
    if (!options->normalizes)
        return true;
    if (options->scale != SCALE_AUTO && options->scale != SCALE_TOTAL)
        return fail(error, "give either --scale, or --normalize, which is --scale total");
    options->scale = SCALE_TOTAL;
    return true;
}

static bool names_file(const char *path) {
    struct stat status;
    return path &&
           (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISSOCK(status.st_mode)));
}

static bool check_together(const struct options *options, struct error *error) {
    const struct source_request *source = &options->source;
    const struct source_settings *settings = &source->settings;
    if ((options->command->flag_groups & FLAGS_OUTPUT) && options->outputs.count == 0)
        return fail(error, "name a file to write with -o, such as -o profile.folded");
    if (options->duration_ms && options->last_ms)
        return fail(error, "give either -d, for what comes, or --last, for what has been");
    if (time_range_is_set(&options->range) && (options->duration_ms || options->last_ms))
        return fail(error, "give either %s, or --from and --to",
                    options->last_ms ? "--last" : "-d");
    if (options->normalizes && !options->base)
        return fail(error, "--normalize scales a baseline; name one with --base FILE");
    if (options->scale && !options->base)
        return fail(error, "--scale scales a baseline; name one with --base FILE");
    if (options->fail_above.is_set && !options->base)
        return fail(error, "--fail-above compares with a baseline; name one with --base FILE");
    if ((settings->socket || settings->output) && source->kind != SOURCE_COMMAND)
        return fail(error, "%s goes only with -- COMMAND; to view a socket, just name it",
                    settings->socket ? "--socket" : "--exit-output");
    if (settings->sampler && source->path)
        return fail(error, "--sampler goes only with -- COMMAND; a program keeps the one that "
                           "PROFTOP_SAMPLER gave it at its start");
    if (settings->sampler && source->pid &&
        strcmp(settings->sampler, sampler_names[SAMPLER_TIMER]) == 0)
        return fail(error, "the timer needs the probes, so attaching cannot use it; start the "
                           "program with proftop -- COMMAND");
    if (settings->history && source->path)
        return fail(error, "--history goes only with -p PID or -- COMMAND");
    if ((settings->incidents || settings->when) && source->path)
        return fail(error, "--incidents and --when go only with -p PID or -- COMMAND; a preloaded "
                           "program takes PROFTOP_INCIDENTS and PROFTOP_WHEN at its start");
    if (options->duration_ms && names_file(source->path))
        return fail(error, "-d needs a running program; for the end of a recording, use --last");
    if (settings_change_sampling(settings) && names_file(source->path))
        return fail(error, "a file is already sampled; leave out --hz, --heap-rate and --probes");
    return time_range_check(&options->range, error) && settings_check(settings, error);
}

bool options_parse(struct options *options, char **arguments, struct error *error) {
    bool asks_help = *arguments && strcmp(*arguments, "help") == 0;
    arguments += asks_help;
    *options = (struct options){
        .command = find_command(*arguments), .wants_help = asks_help, .rows = DEFAULT_ROWS};
    if (!parse_words(options, arguments + (options->command != commands), error))
        return false;
    return options->wants_help || options->wants_version ||
           (choose_source(options, error) && choose_scale(options, error) &&
            check_together(options, error));
}

void options_free(struct options *options) {
    tag_filter_clear(&options->tags);
    array_free(&options->paths);
    array_free(&options->outputs);
    array_free(&options->conditions);
}
