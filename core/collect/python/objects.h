/* Reads CPython's structures from outside. The process runs on meanwhile and is not trusted, so
 * any address may be stale, and every walk is bounded. */
#pragma once

#include "core/collect/python/runtime.h"

bool python_read(const struct process *process, uint64_t address, void *bytes, size_t size);
/* 0 where it cannot be read. */
uint64_t python_read_word(const struct process *process, uint64_t address);

/* Adds the text of a str, as UTF-8, given a copy of the object's first `size` bytes. Text that the
 * copy lacks becomes "...". False where it is not a plain str. */
bool python_decode_str(const struct python_layout *layout, const uint8_t *object, size_t size,
                       struct buffer *text);
/* The same for the str at an address, of which it reads at most 1 KiB. */
bool python_read_str(const struct process *process, const struct python *python, uint64_t address,
                     struct buffer *text);

/* Maps the id that each thread has in its own pid namespace to its PyThreadState. */
void python_list_thread_states(const struct process *process, struct map *by_tid);
/* The address of the PyThreadState of the thread with that id in its own pid namespace, or 0. It
 * costs a system call for each of the process's threads. */
uint64_t python_find_thread_state(const struct process *process, const struct python *python,
                                  pid_t own_tid);
/* The id, in its own pid namespace, of the thread that has this state; 0 where it is unreadable. */
pid_t python_thread_tid(const struct process *process, const struct python *python, uint64_t state);
