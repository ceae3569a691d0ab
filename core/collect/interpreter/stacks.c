#include "core/collect/interpreter/stacks.h"

#include "core/collect/interpreter/late_chain.h"
#include "core/collect/interpreter/remote_chain.h"

static bool is_in_interpreter(const struct process *process, const struct native_stack *native) {
    for (size_t i = native->root; i < NATIVE_END; i++)
        if (merge_is_interpreters(process, native->frames[i]))
            return true;
    return false;
}

static struct unwind_result merge_with_chain(struct process *process,
                                             const struct unwind_input *input,
                                             const struct native_stack *native,
                                             const struct chain_source *source) {
    static struct chain_link links[CHAIN_MAX_LINKS];
    struct merge_input merge = {native, source->chain, NATIVE_END};
    if (source->kind == CHAIN_OF_PARKED_THREAD) {
        remote_chain_walk(process, source->thread);
        merge.chain = remote_chain_identify(process);
    } else if (source->kind != CHAIN_FROM_PROBES) {
        struct late_sample sample = {source->thread, input, native, source->time,
                                     source->kind == CHAIN_AFTER_CPU_SAMPLE};
        merge = late_chain_read(process, &sample, links);
    } else if (merge.chain.count) {
        /* The process can still write to the ring. */
        merge.chain.links = memcpy(links, merge.chain.links, merge.chain.count * sizeof *links);
    }
    return merge_stack(process, &merge);
}

struct unwind_result interpreter_unwind(struct process *process, const struct unwind_input *input,
                                        const struct chain_source *source) {
    struct native_stack native;
    unwind_frames(&process->code, input, &native);
    interpreter_look(process);
    /* A stack that was cut may have had the interpreter further out. */
    if (interpreter_of(process) &&
        (source->chain.count || !native.is_whole || is_in_interpreter(process, &native)))
        return merge_with_chain(process, input, &native, source);
    return unwind_intern(process->session->model, &native);
}
