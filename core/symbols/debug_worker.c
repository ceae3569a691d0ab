#include "core/symbols/debug_worker.h"

#include "core/base/file.h"
#include "core/elf/debug_file.h"
#include "core/elf/dwarf_lines.h"
#include "core/elf/overloads.h"
#include "core/elf/symbol_table.h"
#include "core/elf/zstd_sections.h"
#include "core/model/frames.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

struct debug_info {
    struct elf_file file, debug, mini;
    struct symbol_table symbols;
    struct overloads overloads;
    struct dwarf_lines lines;
};

static int reopen(const char *collector_pid, int fd) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/fd/%d", collector_pid, fd);
    return fd < 0 ? -1 : elf_file_open_path(path);
}

static bool open_lines(struct dwarf_lines *lines, const struct elf_file *file, int fd) {
    int unpacked = zstd_sections_open_unpacked(file);
    return dwarf_lines_open(lines, unpacked >= 0 ? unpacked : fd);
}

static struct debug_info *load_debug_info(const char *collector_pid,
                                          const struct debug_request *request) {
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    int fd = reopen(collector_pid, request->fd),
        debug_fd = reopen(collector_pid, request->debug_fd);
    elf_file_map(&info->file, fd);
    /* The collector does not verify a large debug file. */
    if (!elf_file_map(&info->debug, debug_fd) ||
        !(request->is_debug_file_verified || debug_file_matches(&info->debug, &info->file))) {
        elf_file_close(&info->debug);
        close(debug_fd);
        bool has_own = elf_file_section(&info->file, ".debug_info").bytes;
        debug_fd = has_own ? -1 : debug_file_download(info->file.build_id);
        elf_file_map(&info->debug, debug_fd);
    }
    elf_file_map(&info->mini, debug_file_unpack_mini(&info->file));
    symbol_table_add(&info->symbols, &info->file);
    symbol_table_add(&info->symbols, &info->debug);
    symbol_table_add(&info->symbols, &info->mini);
    if (debug_fd < 0 || !open_lines(&info->lines, &info->debug, debug_fd))
        open_lines(&info->lines, &info->file, fd);
    overloads_init(&info->overloads, &info->symbols);
    return info;
}

static void add_line(struct buffer *reply, const struct dwarf_location *location,
                     struct buffer *function) {
    buffer_add(reply, &location->line, sizeof location->line);
    buffer_add(reply, buffer_text(function), function->count + 1);
    if (location->file && location->file[0] != '/' && location->folder &&
        location->folder[0] == '/')
        buffer_format(reply, "%s/", location->folder);
    buffer_add_text(reply, location->file ? location->file : "");
    buffer_add(reply, "", 1);
}

static bool reply_to(struct debug_info *info, const struct debug_request *request) {
    struct dwarf_location locations[FRAME_MAX_LINES] = {{0}};
    size_t count =
        dwarf_lines_find(&info->lines, request->address, locations, FRAME_MAX_LINES) ?: 1;
    if (request->wants_name_only) {
        count = 1;
        locations[0] = (struct dwarf_location){.symbol = locations[0].symbol};
    }
    const struct symbol *symbol =
        symbol_table_find(&info->symbols, request->address, request->function_start);
    struct buffer reply = {0}, function = {0};
    buffer_add(&reply, &(uint32_t){0}, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        const char *name = i == 0 && symbol ? symbol->name : locations[i].symbol;
        if (i == 0 && symbol && symbol->is_stub)
            symbol_format(symbol, &function);
        else
            overloads_format(&info->overloads, name ? name : "", &function);
        add_line(&reply, &locations[i], &function);
    }
    memcpy(reply.items, &(uint32_t){(uint32_t)reply.count}, sizeof(uint32_t));
    bool is_sent = file_write_all(STDIN_FILENO, reply.items, reply.count);
    array_free(&reply);
    array_free(&function);
    return is_sent;
}

int debug_worker_main(const char *collector_pid) {
    static struct map binaries;
    prctl(PR_SET_NAME, "proftop-symbols");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    elf_file_guard_process();
    struct debug_request request;
    while (fread(&request, sizeof request, 1, stdin) == 1) {
        struct debug_info *info = map_get_pointer(&binaries, request.binary);
        if (!info)
            map_set(&binaries, request.binary,
                    (uintptr_t)(info = load_debug_info(collector_pid, &request)));
        if (!reply_to(info, &request))
            break;
    }
    _exit(0);
}
