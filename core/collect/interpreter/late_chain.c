#include "core/collect/interpreter/late_chain.h"

#include "core/collect/interpreter/remote_chain.h"
#include "probes/protocol/chain_copier.h"

enum {
    MAX_CONFIRMED_CALLS = 65536,
    /* How far past an instruction the loop's own pointer may be, while it runs that one. */
    INSTRUCTION_SLACK = 12,
    /* Frames further out than this were read at leisure: they lasted through both reads. */
    MAX_RETURN_CHECKS = 16,
};

/* A thread that still runs this soon after a sample is taken to be in the same burst of work. */
#define PROMPT (1 * MILLISECOND)
/* Any later, and the thread may have gone on to other work, or come back to the same place. */
#define STALE (20 * MILLISECOND)

static bool has_blocked(const struct session *session, struct thread *thread) {
    struct interpreter_thread *own = thread->interpreter;
    struct task_status status;
    if (own->checked_at != session->now) {
        bool is_read = proc_read_status(&thread->files, &status);
        own->has_blocked = !is_read || status.voluntary_switches != own->blocks;
        own->blocks = is_read ? status.voluntary_switches : -1;
        own->checked_at = session->now;
    }
    return own->has_blocked;
}

/* Otherwise the functions that wait would get the time of those that ran before them. */
static bool is_same_burst(const struct session *session, struct thread *thread, int64_t age) {
    struct blocked_call call;
    return !has_blocked(session, thread) ||
           (age <= PROMPT && proc_read_call(&thread->files, &call) && call.is_running);
}

/* The stack as it is now, beside the sample's copy. */
struct comparison {
    struct process *process;
    const struct late_sample *sample;
    struct stack_memory then, now;
};

static uint64_t frame_limit(const struct native_stack *native, size_t frame) {
    return native->stack_pointers[frame - (frame > native->root)];
}

static bool has_changed(struct comparison *stacks, size_t frame, bool is_for_calls) {
    const struct native_stack *native = stacks->sample->native;
    uint64_t then, now;
    for (uint64_t at = native->stack_pointers[frame]; at < frame_limit(native, frame);
         at += sizeof then) {
        if (!stack_memory_read(&stacks->then, at, &then) ||
            !stack_memory_read(&stacks->now, at, &now))
            return true;
        if (then != now && (!is_for_calls || code_map_known(&stacks->process->code, then,
                                                            stacks->sample->input->epoch)))
            return true;
    }
    return false;
}

/* The outermost native frame that has lost a return address. */
static size_t first_changed(struct comparison *stacks) {
    size_t frame = stacks->sample->native->root;
    while (frame < NATIVE_END && !has_changed(stacks, frame, true))
        frame++;
    return frame;
}

/* The loop keeps its instruction pointer in a register, which a callee may have saved. */
static bool was_at_instruction(const struct late_sample *sample, size_t loop, uint64_t address) {
    const struct unwind_input *input = sample->input;
    struct stack_memory copy = {input->memory->bytes, input->memory->start, input->memory->size};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (input->registers.values[i] - address <= INSTRUCTION_SLACK)
            return true;
    uint64_t word;
    for (uint64_t at = copy.start;
         at < frame_limit(sample->native, loop) && stack_memory_read(&copy, at, &word);
         at += sizeof word)
        if (word - address <= INSTRUCTION_SLACK)
            return true;
    return false;
}

/* The native frame of the innermost run, if the sample was at its instruction; else NATIVE_END. */
static size_t find_same_instruction(const struct process *process, const struct late_sample *sample,
                                    const struct chain *chain) {
    size_t end = 0;
    while (end < chain->count && chain->links[end].kind == LINK_FRAME)
        end++;
    size_t loop = end && end < chain->count
                      ? merge_find_anchor(process, sample->native, 0, chain->links[end].address)
                      : NATIVE_END;
    return loop < NATIVE_END && was_at_instruction(sample, loop, chain->links->address)
               ? loop
               : NATIVE_END;
}

/* Whether the call that the loop was making is still under way, at least as far as the first
 * function that is not the interpreter's. */
static bool is_in_same_call(struct comparison *stacks, size_t loop, size_t changed) {
    const frame_id *frames = stacks->sample->native->frames;
    size_t foreign = loop + 1;
    while (foreign < NATIVE_END && merge_is_interpreters(stacks->process, frames[foreign]))
        foreign++;
    size_t needed = MIN(foreign < NATIVE_END ? foreign + 1 : loop + 2, NATIVE_END);
    return changed >= needed && !has_changed(stacks, loop, false);
}

/* Native frames are kept up to the innermost one that still has its run. */
static size_t find_native_limit(const struct comparison *stacks, const struct chain *chain,
                                size_t changed) {
    const struct native_stack *native = stacks->sample->native;
    size_t limit = native->root + 1;
    while (limit < MIN(changed, NATIVE_END - 1) &&
           !merge_is_loop(stacks->process, native->frames[limit]))
        limit++;
    for (size_t i = chain->count; i--;) {
        uint64_t anchor = chain->links[i].address;
        if (chain->links[i].kind != LINK_ANCHOR || merge_is_beyond_cut(native, anchor))
            continue;
        size_t frame = merge_find_anchor(stacks->process, native, 0, anchor);
        if (frame > changed || frame == NATIVE_END)
            break;
        limit = frame + 1;
    }
    return MIN(limit, NATIVE_END - 1);
}

/* Reads the chain, less the frames that had returned by the time they were copied. Those stay in
 * memory, and would seem to be called by whatever has taken their caller's place. */
static struct chain identify_live(struct process *process, const struct thread *thread) {
    const struct interpreter *interpreter = process->interpreter->found;
    struct chain chain = remote_chain_identify(process);
    uint8_t opcodes[MAX_RETURN_CHECKS] = {0};
    size_t places[MAX_RETURN_CHECKS], count = 0, gone = 0;
    struct iovec from[MAX_RETURN_CHECKS];
    for (size_t i = 0; i < chain.count && count < MAX_RETURN_CHECKS; i++)
        if (chain.links[i].kind == LINK_FRAME && !chain.links[i].code) {
            gone = i + 1;
        } else if (chain.links[i].kind == LINK_FRAME && chain.links[i].offset >= 0) {
            from[count] = (struct iovec){(void *)chain.links[i].address, 1};
            places[count++] = i;
        }
    process_vm_readv(thread_call_tid(process, thread), &(struct iovec){opcodes, count}, 1, from,
                     count, 0);
    for (size_t i = 0; i < count; i++)
        if (interpreter->kind->is_return(interpreter, opcodes[i]))
            gone = MAX(gone, places[i] + 1);
    while (gone && gone < chain.count && chain.links[gone].kind == LINK_ANCHOR)
        gone++;
    return (struct chain){chain.links + gone, chain.count - gone, chain.status};
}

/* Steps inward to the next frame. Returns a hash of the call that made it; 0 where there is none.
 */
static uint64_t next_call(const struct chain *chain, size_t *at) {
    const struct chain_link *caller = *at < chain->count ? &chain->links[*at] : NULL;
    while (*at && chain->links[*at - 1].kind != LINK_FRAME)
        --*at;
    if (!*at)
        return 0;
    uint64_t site = caller ? chain_mix(caller->code, (uint32_t)caller->offset) : 0;
    return chain_mix(site, chain->links[--*at].code) | 1;
}

/* A call is confirmed once two reads in a row have had it, under the same callers. */
static void confirm_calls(struct map *confirmed, const struct chain *first,
                          const struct chain *second) {
    if (confirmed->count >= MAX_CONFIRMED_CALLS)
        map_clear(confirmed);
    size_t in_first = first->count, in_second = second->count;
    for (uint64_t call;
         (call = next_call(first, &in_first)) && call == next_call(second, &in_second);)
        map_set(confirmed, call, 1);
}

/* Replaces the outermost call that is not confirmed, and all inside it, by a link without code. */
static struct chain keep_confirmed(const struct map *confirmed, struct chain chain,
                                   struct chain_link *links) {
    size_t at = chain.count;
    for (uint64_t call; (call = next_call(&chain, &at));)
        if (!map_get(confirmed, call)) {
            links[at].code = 0;
            return (struct chain){links + at, chain.count - at, chain.status};
        }
    return chain;
}

/* A read fails where the thread changes its chain just then. */
static struct chain walk_patiently(struct process *process, const struct thread *thread) {
    enum { TRIES = 4 };
    struct chain chain = remote_chain_walk(process, thread);
    for (int i = 1; i < TRIES && chain.status == CHAIN_UNREAD; i++)
        chain = remote_chain_walk(process, thread);
    return chain;
}

struct merge_input late_chain_read(struct process *process, const struct late_sample *sample,
                                   struct chain_link links[CHAIN_MAX_LINKS]) {
    struct merge_input result = {sample->native, {.status = CHAIN_UNREAD}, NATIVE_END};
    struct thread *thread = sample->thread;
    int64_t age = clock_now() - sample->time;
    if (!thread || !thread_is_live(thread) || process->has_ended || age > STALE)
        return result;
    struct chain chain = walk_patiently(process, thread);
    size_t loop = find_same_instruction(process, sample, &chain);
    bool will_do = sample->is_of_time && is_same_burst(process->session, thread, age);
    if (!chain.count || (!will_do && loop == NATIVE_END))
        return result;

    const struct stack_memory *copy = sample->input->memory;
    uint8_t *bytes = memory_zeroed(1, copy->size + 1);
    ssize_t size =
        proc_read_memory(thread_call_tid(process, thread), copy->start, bytes, copy->size);
    struct comparison stacks = {process,
                                sample,
                                {copy->bytes, copy->start, copy->size},
                                {bytes, copy->start, (size_t)MAX(size, 0)}};
    size_t changed = first_changed(&stacks), walked = chain.count;
    bool is_same_call = loop < NATIVE_END && is_in_same_call(&stacks, loop, changed);
    if (will_do || is_same_call) {
        chain = identify_live(process, thread);
        chain.links = memcpy(links, chain.links, chain.count * sizeof *links);
        walk_patiently(process, thread);
        struct chain second = identify_live(process, thread);
        confirm_calls(&process->interpreter->confirmed_calls, &chain, &second);
        chain = keep_confirmed(&process->interpreter->confirmed_calls, chain, links);
        is_same_call &= chain.count == walked && chain.links->code;
    }
    if (is_same_call || (will_do && chain.count))
        result = (struct merge_input){sample->native, chain,
                                      is_same_call ? NATIVE_END
                                                   : find_native_limit(&stacks, &chain, changed)};
    free(bytes);
    return result;
}
