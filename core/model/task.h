/* Whose a sample is. */
#pragma once

#include "core/model/names.h"

/* A tid of 0 stands for all the short-lived threads of that name, and a pid of 0 for all the
 * short-lived processes. */
struct task {
    int32_t pid, tid;
    name_id process, thread;
};

static inline int task_compare(const struct task *a, const struct task *b) {
    return ORDER(a->pid, b->pid) ?: ORDER(a->tid, b->tid) ?: ORDER(a->process, b->process) ?: ORDER(a->thread, b->thread);
}
