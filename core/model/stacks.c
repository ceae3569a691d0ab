#include "core/model/stacks.h"

#include "core/base/numbers.h"

void stacks_init(struct stacks *stacks) {
    *stacks = (struct stacks){.limit = STACKS_MAX};
    array_push(&stacks->links, (struct stack_link){0});
    stacks_intern(stacks, &(frame_id){FRAME_OTHER}, 1);
}

void stacks_free(struct stacks *stacks) {
    array_free(&stacks->links);
    map_free(&stacks->ids);
}

static struct stack_link make_link(const struct stacks *stacks, stack_id parent,
                                   const frame_id *frames, size_t count) {
    struct stack_link link = {
        .parent = parent,
        .depth = (uint16_t)(stacks->links.items[parent].depth + count),
        .count = (uint16_t)count,
    };
    memcpy(link.frames, frames, count * sizeof *frames);
    return link;
}

bool stacks_define(struct stacks *stacks, stack_id parent, const frame_id *frames, size_t count) {
    if (stacks->links.count >= stacks->limit || parent >= stacks->links.count || count == 0 ||
        count > STACK_LINK_FRAMES || stacks->links.items[parent].depth + count > STACK_MAX_DEPTH)
        return false;
    struct stack_link link = make_link(stacks, parent, frames, count);
    array_push(&stacks->links, link);
    return true;
}

static bool is_link(const struct stacks *stacks, stack_id id, const struct stack_link *link) {
    return memcmp(&stacks->links.items[id], link, sizeof *link) == 0;
}

/* Returns STACK_EMPTY past a limit. A link that comes right after its parent is found there, which
 * keeps all but the first new link of a stack out of the map. */
static stack_id intern_link(struct stacks *stacks, stack_id parent, const frame_id *frames,
                            size_t count) {
    stack_id next = parent + 1;
    if (next == stacks->links.count)
        return stacks_define(stacks, parent, frames, count) ? next : STACK_EMPTY;
    struct stack_link link = make_link(stacks, parent, frames, count);
    if (is_link(stacks, next, &link))
        return next;
    uint64_t key = map_hash(&link, sizeof link);
    for (stack_id id; (id = (stack_id)map_get(&stacks->ids, key)); key++)
        if (is_link(stacks, id, &link))
            return id;
    if (!stacks_define(stacks, parent, frames, count))
        return STACK_EMPTY;
    map_set(&stacks->ids, key, stacks->links.count - 1);
    return (stack_id)stacks->links.count - 1;
}

stack_id stacks_intern(struct stacks *stacks, const frame_id *frames, size_t depth) {
    stack_id id = STACK_EMPTY;
    for (size_t at = 0; at < depth; at += STACK_LINK_FRAMES) {
        id = intern_link(stacks, id, frames + at, MIN(depth - at, STACK_LINK_FRAMES));
        if (id == STACK_EMPTY)
            return STACK_OTHER;
    }
    return id;
}

size_t stacks_frames(const struct stacks *stacks, stack_id id, frame_id *frames) {
    const struct stack_link *links = stacks->links.items;
    for (const struct stack_link *link = &links[id]; link->count; link = &links[link->parent])
        memcpy(frames + link->depth - link->count, link->frames, link->count * sizeof *frames);
    return links[id].depth;
}
