#include "core/collect/descriptors/sites.h"

enum { SITES_PER_GENERATION = 32768 };

static void free_generation(struct site_generation *generation) {
    array_free(&generation->openers);
    map_free(&generation->positions);
}

static struct opener *add(struct sites *sites, uint64_t key, struct opener opener) {
    if (sites->young.openers.count >= SITES_PER_GENERATION) {
        free_generation(&sites->old);
        sites->old = sites->young;
        sites->young = (struct site_generation){0};
    }
    return map_item(&sites->young.positions, &sites->young.openers, key, opener);
}

static struct opener *find(struct sites *sites, uint64_t key) {
    uint64_t position = map_get(&sites->young.positions, key);
    if (position)
        return &sites->young.openers.items[position - 1];
    position = map_get(&sites->old.positions, key);
    return position ? add(sites, key, sites->old.openers.items[position - 1]) : NULL;
}

static stack_id common_part(struct model *model, stack_id a, stack_id b) {
    static frame_id ours[STACK_MAX_DEPTH + 1], theirs[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&model->stacks, a, ours + 1),
           other_depth = stacks_frames(&model->stacks, b, theirs), shared = 0;
    frame_id cut = frames_named(&model->frames, names_intern(&model->names, FRAME_NAME_CUT));
    while (shared < MIN(depth, other_depth) && ours[depth - shared] != cut &&
           ours[depth - shared] == theirs[other_depth - 1 - shared])
        shared++;
    ours[depth - shared] = cut;
    return stacks_intern(&model->stacks, &ours[depth - shared], shared + 1);
}

void sites_learn(struct sites *sites, struct model *model, uint64_t key, struct opener opener) {
    struct opener *known = find(sites, key);
    if (!known) {
        add(sites, key, opener);
        return;
    }
    if (known->stack != opener.stack)
        known->stack = common_part(model, known->stack, opener.stack);
    if (known->task.tid != opener.task.tid)
        known->task.tid = 0;
}

struct opener sites_find(struct sites *sites, uint64_t key) {
    const struct opener *known = find(sites, key);
    return known ? *known : (struct opener){0};
}

void sites_free(struct sites *sites) {
    free_generation(&sites->young);
    free_generation(&sites->old);
}
