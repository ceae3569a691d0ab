/* Keeps a process's code map up to date, from its ring and from /proc. */
#pragma once

#include "core/collect/process.h"

void code_updates_take_module(struct process *process, const struct record *record);
/* The code map's `learn`, with the process as its context. */
bool code_updates_learn(void *context, uint64_t address, uint32_t epoch);
/* The epoch for a stack that is being copied now. */
uint32_t code_updates_epoch(struct process *process);
/* The epoch for a stack that the kernel copied at `time`. */
uint32_t code_updates_epoch_at(struct process *process, int64_t time);
/* Notices an exec into a program without the probes, and opens a new image's files. */
void code_updates_check_image(struct process *process);
