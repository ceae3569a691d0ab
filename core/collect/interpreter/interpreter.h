/* An interpreter in a process: a runtime whose functions are data, and so on no native stack. All
 * that is particular to one is behind its `interpreter_kind`. */
#pragma once

#include "core/collect/state/thread.h"

struct interpreter;

struct interpreter_kind {
    const char *name;
    /* Whether a file with this name is worth opening before any stack has led to it. */
    bool (*is_likely_file)(const char *base_name);
    /* Goes by the file alone, since the process may have ended. Returns NULL where the file is no
     * such interpreter; else one allocation, which begins with the result. */
    struct interpreter *(*open)(const struct elf_file *file, uint64_t bias);
};

struct interpreter {
    const struct interpreter_kind *kind;
    const struct binary *binary;
    uint64_t bias;
    /* For a version or build that we do not know: the notice. Nothing is then read. */
    char refusal[200];
};

/* What is kept for each process. It lasts for one image. */
struct interpreter_process {
    struct interpreter *found;
    uint32_t code_changes; /* Of the code map, when it was last searched. */
};

/* Searches the process's files, if they have changed since the last call. */
void interpreter_look(struct process *process);
void interpreter_forget(struct process *process);

/* NULL where the process has none, or one that we cannot read. */
static inline struct interpreter *interpreter_of(const struct process *process) {
    struct interpreter *found = process->interpreter->found;
    return found && !found->refusal[0] ? found : NULL;
}
