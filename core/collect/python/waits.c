#include "core/collect/python/waits.h"

#include "core/base/text.h"
#include "core/model/interpreted.h"

#define THREADING "/threading.py"

/* A wait that is made right in any other Python function is for a lock. */
static const struct {
    const char *file, *function;
    enum thread_state state;
} waiters[] = {
    {THREADING, "Condition.wait", STATE_COND_WAIT},
    {THREADING, "Thread.join", STATE_JOIN},
    {THREADING, "Thread._wait_for_tstate_lock", STATE_JOIN},
    {THREADING, "_shutdown", STATE_JOIN},
    /* For builds that have the module _queue inside the interpreter. */
    {"/concurrent/futures/thread.py", "_worker", STATE_COND_WAIT},
};

static const char *library_of(const struct model *model, frame_id frame) {
    module_id module = model->frames.all.items[frame].module;
    return text_basename(model_text(model, model->frames.modules.items[module].path));
}

static bool is_in_file(const struct model *model, frame_id frame, const char *file) {
    return text_ends_with(model_text(model, frames_lines(&model->frames, frame)->file), file);
}

struct interpreter_wait python_explain_semaphore(const struct model *model, stack_id stack) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = interpreted_stack_frames(model, stack, frames);
    for (; depth && !frame_is_interpreted(model, frames[depth - 1]); depth--) {
        const char *library = library_of(model, frames[depth - 1]);
        if (text_starts_with(library, "_queue."))
            return (struct interpreter_wait){STATE_COND_WAIT};
        if (!text_starts_with(library, "libc.") && !text_starts_with(library, "libc-") &&
            !text_starts_with(library, "libpthread"))
            return (struct interpreter_wait){0};
    }
    /* Frames that were not read have no file. */
    if (!depth || !frames_lines(&model->frames, frames[depth - 1])->file)
        return (struct interpreter_wait){0};
    const char *leaf = model_text(model, frames_lines(&model->frames, frames[depth - 1])->function);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        if (strcmp(leaf, waiters[i].function) == 0 &&
            is_in_file(model, frames[depth - 1], waiters[i].file))
            return (struct interpreter_wait){waiters[i].state};
    while (depth > 1 && is_in_file(model, frames[depth - 1], THREADING) &&
           frame_is_interpreted(model, frames[depth - 2]))
        depth--;
    return (struct interpreter_wait){STATE_LOCK,
                                     frames_lines(&model->frames, frames[depth - 1])->function};
}
