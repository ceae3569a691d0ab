/* From many stacks to the one place in the code that a sentence names. */
#pragma once

#include "core/findings/finding.h"

struct stack_sum {
    stack_id stack;
    double value;
};

/* Zero it, add to it, and take its place. */
struct stack_sums {
    ARRAY(struct stack_sum) all;
    struct map positions;
};

/* A piece of a sentence. */
struct phrase {
    char text[200];
};

void stack_sums_add(struct stack_sums *sums, stack_id stack, double value);
/* Adds a track's values; those of a state track are its change. An id of 0 is any. */
void stack_sums_add_track(struct stack_sums *sums, const struct model *model, track_id track,
                          struct range range, int32_t pid, int32_t tid);
/* Puts the largest first, and drops the long tail. Returns the total of all that are positive. */
double stack_sums_rank(struct stack_sums *sums);
void stack_sums_free(struct stack_sums *sums);

struct place place_of_stack(const struct model *model, stack_id stack);
/* The same stack at the innermost call of another function, if it has one. */
struct place place_move(const struct model *model, struct place place, const char *function);
/* The function that has most of the sums, which it frees. */
struct place place_take(struct stack_sums *sums, const struct model *model);
struct place place_of_track(const struct model *model, track_id track, struct range range,
                            int32_t pid);
/* Whether it has one of the words, which are given as " one two ". */
bool name_has_word(const char *name, const char *words);
/* The same of `depth` functions of the stack, from the place's own outward. */
bool place_has_word(const struct model *model, struct place place, size_t depth, const char *words);

/* "refresh_rates (rates.c:88)". */
struct phrase place_name(const struct model *model, struct place place);
/* " in read_reply (db.c:12) under refresh_rates", for the word "in"; "" where it is unknown. */
struct phrase place_clause(const struct model *model, const char *word, struct place place);
__attribute__((format(printf, 1, 2))) struct phrase phrase_of(const char *format, ...);
