/* The files of code that processes run, shared among them, and what is known of each address. */
#pragma once

#include "core/cfi/rule_finder.h"
#include "core/elf/debug_file.h"
#include "core/elf/symbol_table.h"
#include "core/model/model.h"
#include "core/symbols/debug_worker.h"

#include <sys/stat.h>

/* Shown as STATE_LOCK, but told apart here because a rwlock keeps its owner elsewhere. */
#define WAIT_FOR_RWLOCK STATE_COUNT

/* All that unwinding needs to know of one address, in one word. */
union address_info {
    struct {
        frame_id frame : 24;
        enum thread_state wait : 6; /* What a futex wait under this function means, if it tells. */
        bool is_libc_helper : 1; /* In libc with no symbol, or its way into a cancellable call. */
        bool is_known : 1;       /* Keeps the word from being 0, which a map cannot hold. */
        uint32_t rule : 31;      /* In `binaries.rules`. */
        bool has_unwind_data : 1;
    };
    uint64_t word;
};

enum { RULE_MISSING }; /* The position of the rule for code without unwind data. */

struct variable {
    uint64_t address, size;
    name_id name;
};

/* See core/unwind/call_sites.c. */
struct call_site_entry {
    uint64_t address; /* After a call; or the start of a function that jumps. */
    bool is_jump;
    bool is_pointer; /* No site: the binary takes the function's address. */
};

struct binary {
    uint32_t number;
    char *path;
    int fd; /* -1 while closed. */
    struct debug_file debug;
    struct stat status;
    struct elf_file file;
    unsigned users;
    bool is_probes;         /* libproftop, whose frames are hidden. */
    bool is_no_interpreter; /* It has been searched for one. */

    bool has_tables, has_debug_info, has_broken_debug_info;
    module_id module;
    struct symbol_table symbols;
    struct rule_finder rules;
    struct map address_infos, frames; /* Both by address. */
    ARRAY(struct variable) variables; /* Those found so far: each search reads every symbol. */
    ARRAY(struct call_site_entry) call_sites;
    struct map call_site_runs; /* By the function that they lead to. */
};

struct binaries {
    struct model *model;
    ARRAY(struct binary *) all;
    struct map by_identity;
    size_t open_count, next_to_close;
    ARRAY(struct rule) rules;
    struct map rule_positions;
    ARRAY(struct debug_request) debug_requests; /* Not yet sent to the debug worker. */
    bool worker_uses_fds;                       /* So none may be closed now. */
};

void binaries_init(struct binaries *binaries, struct model *model);
void binaries_free(struct binaries *binaries);

/* These return a binary with one more user, or NULL. */
struct binary *binaries_find(struct binaries *binaries, const char *build_id);
/* Takes the descriptor. A `build_id` other than "" must be the file's. `root` leads to the files
 * as the process sees them. */
struct binary *binaries_add(struct binaries *binaries, int fd, const char *build_id,
                            const char *root, const char *path);

/* Whether it is open, and nobody has written over it since. */
bool binary_is_unchanged(const struct binary *binary);

/* The variable that holds an address, or NULL. Valid until the next call. */
const struct variable *binary_variable(struct binaries *binaries, struct binary *binary,
                                       uint64_t address);

/* Reads its symbols and finds its unwind data, once. The binary_function calls need that done. */
void binary_load_tables(struct binary *binary);
/* The symbol around an address, or NULL. `start` is its start, else the FDE's, else 0. */
const struct symbol *binary_function(struct binary *binary, uint64_t address, uint64_t *start);
union address_info binary_resolve_address(struct binaries *binaries, struct binary *binary,
                                          uint64_t address);
/* A frame for somewhere in the function that starts here: it has no line and nothing inlined. */
frame_id binary_function_frame(struct binaries *binaries, struct binary *binary, uint64_t start);

static inline union address_info binary_address_info(struct binaries *binaries,
                                                     struct binary *binary, uint64_t address) {
    union address_info info = {.word = map_get(&binary->address_infos, address)};
    return info.word ? info : binary_resolve_address(binaries, binary, address);
}
