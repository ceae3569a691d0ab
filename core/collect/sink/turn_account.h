/* Gives one thread's time samples their `took` tag, and makes the records of its long turns. No
 * live process is needed.
 *
 * A sample waits here until the tick. If its turn is still running then, it goes out with the
 * length so far and is remembered. When that length reaches another class, a pair of samples that
 * add up to nothing moves it there. So no total ever waits for a turn to end. */
#pragma once

#include "core/collect/sink/thread_context.h"
#include "core/model/model.h"

/* A turn or span. It holds the samples whose serials lie from `first` to `last`. */
struct interval {
    uint32_t first, last;
    uint32_t flags; /* enum turn_flag */
    int64_t began;  /* On the collector's clock. */
    int64_t length, cpu;
    tags_id tags;
    unsigned ticks_known;
};

struct held_sample {
    struct sample sample;
    struct turn_place place;
    enum thread_state state;
    bool is_out;           /* It is in a batch already, */
    uint8_t took;          /* with this class; TOOK_CLASS_COUNT for none. */
    uint8_t ticks_unknown; /* Its turn had begun too late for `running`. */
};

struct turn_account {
    ARRAY(struct held_sample) samples;
    ARRAY(struct interval) ended, running;
    uint32_t last_serial; /* When `running` was read. Later ones may be running too. */
};

typedef ARRAY(struct held_sample) held_samples;

/* What a tick takes from an account. */
struct turn_output {
    held_samples fresh;         /* Not in any batch yet; their tags include `took`. */
    ARRAY(struct sample) moves; /* The pairs. */
    turn_list turns;
    tags_id took_tags[TOOK_CLASS_COUNT]; /* Interned on first use. */
};

void turn_account_add(struct turn_account *account, struct sample sample, enum thread_state state,
                      struct turn_place place);
void turn_account_note_end(struct turn_account *account, struct interval interval);
/* When the long turn or span at `place` ended; 0 where none is known to have. */
int64_t turn_account_end_of(const struct turn_account *account, struct turn_place place);
/* Once a tick. Replaces the output's lists. `origin` is the clock at the model's time 0. */
void turn_account_settle(struct turn_account *account, struct model *model, struct task task,
                         int64_t origin, struct turn_output *output);
void turn_account_free(struct turn_account *account);
void turn_output_free(struct turn_output *output);
