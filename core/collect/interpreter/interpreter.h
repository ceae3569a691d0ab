/* An interpreter in a process: a runtime whose functions are data, and so on no native stack. All
 * that is particular to one is behind its `interpreter_kind`. */
#pragma once

#include "core/collect/interpreter/codes.h"
#include "core/collect/interpreter/threading.h"
#include "core/collect/state/thread.h"

struct interpreter;

/* What a code object says of itself. */
struct code_description {
    struct buffer name, file;
    code_lines lines;
    uint32_t first_line;
    bool is_hidden; /* It is the interpreter's own, and no function of the program. */
};

struct interpreter_kind {
    const char *name;
    const struct interpreter_threading *threading;
    /* Whether a file with this name is likely to be the interpreter, and nothing else. */
    bool (*is_likely_file)(const char *base_name);
    /* Goes by the file alone, since the process may have ended. Returns NULL where the file is no
     * such interpreter; else one allocation, which begins with the result. */
    struct interpreter *(*open)(const struct code_map *code, const struct mapping *mapping);
    /* False where the copy makes no sense. */
    bool (*describe)(const struct interpreter *interpreter, const struct chain_code *code,
                     const uint8_t *parts, struct code_description *description);
    /* Maps the id that each thread has for itself to the address of its state. */
    void (*list_threads)(const struct process *process, struct map *states);
    /* Whether a frame is over once it has reached an instruction that begins with this byte. */
    bool (*is_return)(const struct interpreter *interpreter, uint8_t opcode);
};

struct interpreter {
    const struct interpreter_kind *kind;
    const struct binary *binary;
    uint64_t bias;
    /* For a version or build that we do not know: the notice. Nothing is then read. */
    char refusal[200];
    struct chain_plan plan;
    uint64_t loop_start, loop_size; /* The native function that runs its frames, in the file. */
};

/* What is kept for the session. */
struct interpreters {
    const struct interpreter_kind *const *kinds; /* Up to a NULL. */
    struct map modules;                          /* By binary. */
    struct map frames;                           /* By a hash of their module and line. */
    struct chain_copier *copier;                 /* Made when it is first needed. */
    uint32_t serials;
};

/* What is kept for each process. It lasts for one image. */
struct interpreter_process {
    struct threading_process threading;
    struct interpreter *found;
    uint32_t code_changes; /* Of the code map, when it was last searched. */
    uint32_t serial;       /* Of its plan. */
    module_id module;      /* Of its frames. */
    struct codes codes;
    struct map thread_states; /* See list_threads. */
    int64_t next_listing;
    struct map confirmed_calls; /* See late_chain.c. */
};

struct interpreter_thread {
    int64_t checked_at, blocks; /* Its voluntary switches, as of that wake-up of ours, */
    bool has_blocked;           /* and whether they had grown. */
};

/* Searches the process's files, if they have changed since the last call. */
void interpreter_look(struct process *process);
void interpreter_forget(struct process *process);
void interpreters_free(struct interpreters *interpreters);

/* NULL where the process has none, or one that we cannot read. */
static inline struct interpreter *interpreter_of(const struct process *process) {
    struct interpreter *found = process->interpreter->found;
    return found && !found->refusal[0] ? found : NULL;
}
