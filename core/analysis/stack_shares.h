/* The stacks behind the rows of a table, each with its share of its row's time. */
#pragma once

#include "core/model/model.h"

struct stack_share {
    uint64_t row; /* The key of the row that it belongs to. */
    stack_id stack;
    struct task task; /* Without ids if several threads had it; without a name if they differ. */
    int64_t value;
};

struct stack_shares {
    ARRAY(struct stack_share) all;
    struct map positions, hashes;
};

struct stack_share_list {
    const struct stack_share *items; /* The largest first. */
    size_t count;
    int64_t total;
};

/* To fill: clear, add, rank. */
void stack_shares_clear(struct stack_shares *shares);
/* Stacks that differ only within the runtime's functions at their leaves count as one. */
void stack_shares_add(struct stack_shares *shares, const struct model *model,
                      struct stack_share share);
void stack_shares_rank(struct stack_shares *shares);
struct stack_share_list stack_shares_of(const struct stack_shares *shares, uint64_t row);
/* Adds up a row's stacks by the function that sums each up. Returns the largest such sum, with its
 * largest stack; a zeroed one for an empty list. */
struct stack_share stack_shares_usual(const struct model *model, struct stack_share_list list);
void stack_shares_free(struct stack_shares *shares);
