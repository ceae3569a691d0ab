#include "core/analysis/stack_shares.h"

#include "core/analysis/stack_summary.h"
#include "core/base/numbers.h"
#include "core/model/interpreted.h"

void stack_shares_clear(struct stack_shares *shares) {
    shares->all.count = 0;
    map_clear(&shares->positions);
    map_clear(&shares->hashes);
}

static void add_by_key(struct stack_shares *shares, uint64_t key, struct stack_share share) {
    struct stack_share *sum = map_item(&shares->positions, &shares->all, key,
                                       (struct stack_share){share.row, share.stack, share.task});
    sum->value = wrapping_add(sum->value, share.value);
    if (sum->task.pid != share.task.pid || sum->task.tid != share.task.tid)
        sum->task.pid = sum->task.tid = 0;
    if (sum->task.thread != share.task.thread)
        sum->task.thread = NAME_NONE;
}

static bool is_all_runtime(const struct model *model, frame_id frame) {
    line_set runtime = frame_runtime_lines(model, frame);
    return (uint32_t)__builtin_popcountll(runtime) >= model->frames.all.items[frame].line_count;
}

/* Never 0, so that a map can hold it. */
static uint64_t hash_own_part(const struct model *model, stack_id stack) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = interpreted_stack_frames(model, stack, frames), own = depth;
    while (own && is_all_runtime(model, frames[own - 1]))
        own--;
    return map_hash(frames, (own ?: depth) * sizeof *frames) | 1;
}

void stack_shares_add(struct stack_shares *shares, const struct model *model,
                      struct stack_share share) {
    if (!map_get(&shares->hashes, share.stack))
        map_set(&shares->hashes, share.stack, hash_own_part(model, share.stack));
    const uint64_t key[] = {share.row, map_get(&shares->hashes, share.stack)};
    add_by_key(shares, map_hash(key, sizeof key), share);
}

static int compare_shares(const void *left, const void *right) {
    const struct stack_share *a = left, *b = right;
    return ORDER(a->row, b->row) ?: ORDER(b->value, a->value) ?: ORDER(a->stack, b->stack);
}

void stack_shares_rank(struct stack_shares *shares) {
    array_sort(&shares->all, compare_shares);
}

struct stack_share_list stack_shares_of(const struct stack_shares *shares, uint64_t row) {
    size_t first = array_count_leading(share, &shares->all, share->row < row);
    struct stack_share_list list = {first < shares->all.count ? shares->all.items + first : NULL};
    while (first + list.count < shares->all.count && list.items[list.count].row == row)
        list.total = wrapping_add(list.total, list.items[list.count++].value);
    return list;
}

struct stack_share stack_shares_usual(const struct model *model, struct stack_share_list list) {
    struct stack_shares functions = {0};
    struct stack_share usual = {0};
    array_each (share, &list) {
        const char *function = stack_summary_function(model, share->stack, true);
        add_by_key(&functions, map_hash(function, strlen(function)), *share);
    }
    array_each (function, &functions.all)
        if (function->value > usual.value)
            usual = *function;
    stack_shares_free(&functions);
    return usual;
}

void stack_shares_free(struct stack_shares *shares) {
    array_free(&shares->all);
    map_free(&shares->positions);
    map_free(&shares->hashes);
}
