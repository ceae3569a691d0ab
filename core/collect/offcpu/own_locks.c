#include "core/collect/offcpu/own_locks.h"

#include <ctype.h>

/* The function that takes the lock is within this many of the wait. */
enum { NEAR_FRAMES = 8 };

bool own_locks_is_named(const char *function) {
    enum { LENGTH = sizeof "lock" - 1 };
    size_t size = strcspn(function, "(<");
    for (size_t at = 0; at + LENGTH <= size; at++) {
        const unsigned char *word = (const unsigned char *)function + at;
        bool begins = at == 0 || !isalpha(word[-1]) || word[0] == 'L';
        if (tolower(word[0]) == 'l' && strncmp(function + at + 1, "ock", LENGTH - 1) == 0 &&
            begins && !islower(word[LENGTH]))
            return true;
    }
    return false;
}

const char *own_locks_find(const struct model *model, stack_id stack) {
    static frame_id frames[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&model->stacks, stack, frames);
    const char *found = NULL;
    for (size_t i = 1; i <= depth && (found || i <= NEAR_FRAMES); i++) {
        const char *name =
            model_text(model, frames_lines(&model->frames, frames[depth - i])->function);
        if (own_locks_is_named(name))
            found = name;
        else if (found)
            break;
    }
    return found;
}
