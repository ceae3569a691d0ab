/* Puts a chain's frames among the native ones: each run just inside the frame that has its anchor.
 */
#pragma once

#include "core/collect/interpreter/interpreter.h"
#include "core/unwind/unwinder.h"

struct chain {
    const struct chain_link *links;
    size_t count;
    enum chain_status status;
};

enum { NATIVE_END = UNWIND_MAX_FRAMES + 1 }; /* One past the innermost frame of a native_stack. */

struct merge_input {
    const struct native_stack *native;
    struct chain chain;
    /* For a chain that was read later than the stack: native frames from here on are left out, and
     * runs that find no frame go at the end. NATIVE_END for none. */
    size_t native_limit;
};

struct unwind_result merge_stack(struct process *process, const struct merge_input *input);

bool merge_is_interpreters(const struct process *process, frame_id frame);
/* Whether it is the function that runs interpreted frames. */
bool merge_is_loop(const struct process *process, frame_id frame);
/* The interpreter's frame, from `first` on, that has the anchor; NATIVE_END for none. */
size_t merge_find_anchor(const struct process *process, const struct native_stack *native,
                         size_t first, uint64_t anchor);

/* Whether an anchor lies beyond the point where unwinding stopped. */
static inline bool merge_is_beyond_cut(const struct native_stack *native, uint64_t anchor) {
    return !native->is_whole && anchor >= native->stack_pointers[native->root];
}
