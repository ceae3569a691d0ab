#include "core/symbols/debug_worker.h"

#include "core/base/file.h"
#include "core/elf/debug_file.h"
#include "core/elf/demangle.h"
#include "core/elf/dwarf_lines.h"
#include "core/elf/symbol_table.h"
#include "core/model/frames.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

struct knowledge {
    struct elf_file file, debug, mini;
    struct symbol_table symbols;
    struct dwarf_lines lines;
};

static int borrow(const char *collector_pid, int fd) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/fd/%d", collector_pid, fd);
    return fd < 0 ? -1 : elf_file_open_path(path);
}

static void add_symbols(struct knowledge *known, struct elf_file *file, int fd) {
    if (fd >= 0 && elf_file_map(file, fd))
        symbol_table_add(&known->symbols, file);
}

/* The collector does not check a large one. Returns the descriptor, or -1. */
static int borrow_debug_file(const char *collector_pid, int its_fd, const struct elf_file *file) {
    int fd = borrow(collector_pid, its_fd);
    struct elf_file debug;
    if (fd < 0)
        return -1;
    bool belongs = elf_file_map(&debug, fd) && debug_file_belongs(&debug, file);
    elf_file_close(&debug);
    if (belongs)
        return fd;
    close(fd);
    return -1;
}

static struct knowledge *learn(const char *collector_pid, const struct debug_question *question) {
    struct knowledge *known = memory_zeroed(1, sizeof *known);
    int fd = borrow(collector_pid, question->fd);
    add_symbols(known, &known->file, fd);
    int debug_fd = borrow_debug_file(collector_pid, question->debug_fd, &known->file);
    if (debug_fd < 0 && !elf_file_section(&known->file, ".debug_info").bytes)
        debug_fd = debug_file_download(known->file.build_id);
    add_symbols(known, &known->debug, debug_fd);
    add_symbols(known, &known->mini, debug_file_unpack_mini(&known->file));
    if (debug_fd < 0 || !dwarf_lines_open(&known->lines, debug_fd))
        dwarf_lines_open(&known->lines, fd);
    return known;
}

static void add_line(struct buffer *answer, const struct dwarf_place *place,
                     struct buffer *function) {
    buffer_add(answer, &place->line, sizeof place->line);
    buffer_add(answer, buffer_text(function), function->count + 1);
    if (place->file && place->file[0] != '/' && place->folder && place->folder[0] == '/')
        buffer_format(answer, "%s/", place->folder);
    buffer_add_text(answer, place->file ? place->file : "");
    buffer_add(answer, "", 1);
}

static bool answer_question(struct knowledge *known, const struct debug_question *question) {
    struct dwarf_place places[FRAME_MAX_LINES] = {{0}};
    size_t count = dwarf_lines_find(&known->lines, question->address, places, FRAME_MAX_LINES) ?: 1;
    if (question->wants_name_only) {
        count = 1;
        places[0] = (struct dwarf_place){.symbol = places[0].symbol};
    }
    const struct symbol *symbol =
        symbol_table_find(&known->symbols, question->address, question->function_start);
    struct debug_answer header = {.line_count = (uint32_t)count};
    struct buffer answer = {0}, function = {0};
    buffer_add(&answer, &header, sizeof header);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 && symbol)
            symbol_spell(symbol, &function);
        else
            demangle(places[i].symbol ? places[i].symbol : "", &function);
        add_line(&answer, &places[i], &function);
    }
    header.size = (uint32_t)answer.count;
    memcpy(answer.items, &header, sizeof header);
    bool is_sent = file_write_all(STDIN_FILENO, answer.items, answer.count);
    array_free(&answer);
    array_free(&function);
    return is_sent;
}

int debug_worker_main(const char *collector_pid) {
    static struct map binaries;
    prctl(PR_SET_NAME, "proftop-symbols");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    elf_file_guard_process();
    struct debug_question question;
    while (fread(&question, sizeof question, 1, stdin) == 1) {
        struct knowledge *known = map_get_pointer(&binaries, question.binary);
        if (!known)
            map_set(&binaries, question.binary,
                    (uintptr_t)(known = learn(collector_pid, &question)));
        if (!answer_question(known, &question))
            break;
    }
    _exit(0);
}
