#include "core/symbols/binaries.h"

#include "core/base/text.h"

#include <unistd.h>

/* Files that no process uses stay open up to this number, for the next run of the same command. */
enum { MAX_OPEN = 256 };

void binaries_init(struct binaries *binaries, struct model *model) {
    *binaries = (struct binaries){.model = model};
    array_push(&binaries->rules, (struct rule){.kind = RULE_NONE});
}

static void close_binary(struct binaries *binaries, struct binary *binary) {
    if (binary->fd < 0)
        return;
    symbol_table_free(&binary->symbols);
    rule_finder_close(&binary->rules);
    elf_file_close(&binary->file);
    map_free(&binary->address_infos);
    array_free(&binary->call_sites);
    map_free(&binary->call_site_runs);
    close(binary->fd);
    if (binary->debug.fd >= 0)
        close(binary->debug.fd);
    binary->fd = -1;
    binary->debug = DEBUG_FILE_NONE;
    binary->has_tables = false;
    binaries->open_count--;
}

void binaries_free(struct binaries *binaries) {
    array_each (binary, &binaries->all) {
        close_binary(binaries, *binary);
        map_free(&(*binary)->frames);
        array_free(&(*binary)->variables);
        free((*binary)->path);
        free(*binary);
    }
    array_free(&binaries->all);
    array_free(&binaries->rules);
    array_free(&binaries->debug_requests);
    map_free(&binaries->by_identity);
    map_free(&binaries->rule_positions);
}

bool binary_is_unchanged(const struct binary *binary) {
    struct stat now;
    return binary->fd >= 0 && fstat(binary->fd, &now) == 0 &&
           now.st_size == binary->status.st_size &&
           memcmp(&now.st_mtim, &binary->status.st_mtim, sizeof now.st_mtim) == 0;
}

static uint64_t identity_of(const char *build_id, const struct stat *status) {
    if (*build_id)
        return map_hash(build_id, strlen(build_id));
    const int64_t facts[] = {(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                             status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    return map_hash(facts, sizeof facts);
}

struct binary *binaries_find(struct binaries *binaries, const char *build_id) {
    struct binary *binary =
        *build_id ? map_get_pointer(&binaries->by_identity, identity_of(build_id, NULL)) : NULL;
    if (!binary || !binary_is_unchanged(binary))
        return NULL;
    binary->users++;
    return binary;
}

static void close_unused(struct binaries *binaries) {
    for (size_t tries = 0; binaries->open_count >= MAX_OPEN && !binaries->worker_uses_fds &&
                           tries < binaries->all.count;
         tries++) {
        struct binary *binary =
            binaries->all.items[binaries->next_to_close++ % binaries->all.count];
        if (!binary->users)
            close_binary(binaries, binary);
    }
}

static struct binary *new_binary(struct binaries *binaries, uint64_t identity, const char *path) {
    if (binaries->all.count >= MODULES_MAX - 1)
        return NULL;
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->number = (uint32_t)binaries->all.count;
    binary->path = memory_copy_text(path);
    binary->fd = -1;
    binary->debug = DEBUG_FILE_NONE;
    binary->is_probes = text_starts_with(text_basename(path), "libproftop.so");
    array_push(&binaries->all, binary);
    map_set(&binaries->by_identity, identity, (uintptr_t)binary);
    return binary;
}

struct binary *binaries_add(struct binaries *binaries, int fd, const char *build_id,
                            const char *root, const char *path) {
    struct elf_file file = {0};
    struct stat status;
    struct binary *binary = NULL;
    if (fstat(fd, &status) == 0 && elf_file_map(&file, fd) &&
        (!*build_id || strcmp(build_id, file.build_id) == 0)) {
        uint64_t identity = identity_of(file.build_id, &status);
        binary = map_get_pointer(&binaries->by_identity, identity)
                     ?: new_binary(binaries, identity, path);
    }
    if (binary)
        binary->users++;
    if (!binary || binary_is_unchanged(binary)) {
        elf_file_close(&file);
        close(fd);
        return binary;
    }
    close_binary(binaries, binary);
    close_unused(binaries);
    binaries->open_count++;
    binary->fd = fd;
    binary->status = status;
    binary->file = file;
    /* Looked for now, while the process and its view of the files are still there. */
    if (!binary->is_probes && !elf_file_section(&file, ".debug_info").bytes)
        binary->debug = debug_file_find(&file, root, path);
    return binary;
}

const struct variable *binary_variable(struct binaries *binaries, struct binary *binary,
                                       uint64_t address) {
    array_each (known, &binary->variables)
        if (address - known->address < known->size)
            return known;
    struct elf_file debug = {0};
    struct symbol symbol;
    bool is_found = symbol_table_find_variable(&binary->file, address, &symbol) ||
                    (binary->debug.is_verified && elf_file_map(&debug, binary->debug.fd) &&
                     symbol_table_find_variable(&debug, address, &symbol));
    if (is_found) {
        struct buffer name = {0};
        symbol_format(&symbol, &name);
        array_push(&binary->variables,
                   (struct variable){symbol.address, symbol.size,
                                     names_intern(&binaries->model->names, name.items)});
        array_free(&name);
    }
    elf_file_close(&debug);
    return is_found ? &array_last(&binary->variables) : NULL;
}
