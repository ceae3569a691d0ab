/* CPython in a process: which version it is, and where its state lies. */
#pragma once

#include "core/collect/interpreter/interpreter.h"
#include "core/collect/python/layouts.h"
#include "core/collect/python/threads.h"

struct python {
    struct interpreter base;
    struct python_layout layout; /* Of this very build. */
    uint64_t runtime, code_type; /* The addresses of _PyRuntime and PyCode_Type. */
    struct python_registry registry;
};

extern const struct interpreter_kind python_kind;

/* NULL unless the process has a CPython that we know. It need not be initialized. */
static inline const struct python *python_of(const struct process *process) {
    const struct interpreter *found = interpreter_of(process);
    return found && found->kind == &python_kind ? (const struct python *)found : NULL;
}
