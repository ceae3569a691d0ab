/* Notes who opens each descriptor: see protocol/opener_table.h. Safe in a signal handler and in a
 * child of vfork, and errno is left alone. */
#pragma once

#include "probes/base/state.h"

#include <dirent.h>
#include <stdio.h>

/* Where a hook was called from. */
struct call_site {
    const void *frame, *caller;
};

#define CALL_SITE ((struct call_site){__builtin_dwarf_cfa(), __builtin_return_address(0)})

/* After a call that may have made a descriptor. Returns `fd`, which is negative if it did not. */
int openers_note(int fd, struct call_site from);
/* `function` is the real one that made the stream, or is about to close it. NULL gives -1. */
FILE *openers_note_stream(FILE *stream, const void *function, struct call_site from);
int openers_descriptor_of_stream(FILE *stream, const void *function);
int openers_descriptor_of_folder(DIR *folder, const void *function);
/* For a descriptor that the probes hold while the collector looks. Forget it before closing it. */
void openers_note_own(int fd);
/* Before a close, since another thread may get the number at once. /proc says what is open; this is
 * only so that a number reused by a call without a hook does not keep the old stack. */
void openers_forget(int fd);
void openers_forget_range(unsigned first, unsigned last);
/* The same two for a call of syscall(). */
void openers_before_raw_call(long number, const long *arguments);
void openers_after_raw_call(long number, const long *arguments, long result, struct call_site from);

/* A child of vfork has descriptors of its own, but this thread's variables and our tables. */
static inline void openers_before_vfork(void) {
    self.may_be_vfork_child = true;
}

/* Tells a new ring of the descriptors that came through a fork. */
void openers_announce(void);
