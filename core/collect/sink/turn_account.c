#include "core/collect/sink/turn_account.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

enum {
    /* Of a running turn. Further ones are put together as "[other]", and keep the class they had.
     */
    MAX_HELD_SAMPLES = 256,
    /* A thread cannot end more in two ticks, unless the host has written over its records. */
    MAX_ENDED = 32768,
    NO_CLASS = TOOK_CLASS_COUNT,
};

/* Serials wrap round. */
static bool is_before(uint32_t a, uint32_t b) {
    return (int32_t)(a - b) < 0;
}

static bool holds(const struct interval *interval, struct turn_place place) {
    return (interval->flags & TURN_IS_SPAN ? place.in_span : place.in_turn) &&
           !is_before(place.serial, interval->first) &&
           ((interval->flags & TURN_RUNNING) || !is_before(interval->last, place.serial));
}

/* The outermost span gives a sample its length, and outside spans the turn. */
static bool measures(const struct interval *interval, struct turn_place place) {
    uint32_t kind = interval->flags & (TURN_IS_SPAN | TURN_NESTED);
    return kind == (place.in_span ? TURN_IS_SPAN : 0) && holds(interval, place);
}

static const struct interval *find_ended(const struct turn_account *account,
                                         struct turn_place place) {
    array_each (interval, &account->ended)
        if (measures(interval, place))
            return interval;
    return NULL;
}

static const struct interval *find_running(const struct turn_account *account,
                                           struct turn_place place) {
    array_each (interval, &account->running)
        if (measures(interval, place))
            return interval;
    return NULL;
}

void turn_account_add(struct turn_account *account, struct sample sample, enum thread_state state,
                      struct turn_place place) {
    array_push(&account->samples, (struct held_sample){sample, place, state, .took = NO_CLASS});
}

void turn_account_note_end(struct turn_account *account, struct interval interval) {
    if (account->ended.count < MAX_ENDED)
        array_push(&account->ended, interval);
}

int64_t turn_account_end_of(const struct turn_account *account, struct turn_place place) {
    const struct interval *interval = find_ended(account, place);
    return interval ? interval->began + interval->length : 0;
}

static struct sample with_took(struct turn_output *output, struct model *model,
                               struct sample sample, size_t took) {
    if (took == NO_CLASS)
        return sample;
    tags_id *tags = &output->took_tags[took];
    *tags = *tags ?: model_tag(model, TAG_TOOK, took_classes[took].name);
    sample.tags = tags_union(&model->tags, sample.tags, *tags);
    return sample;
}

static void send_out(const struct turn_account *account, struct held_sample *held,
                     struct model *model, struct turn_output *output) {
    const struct interval *interval =
        find_ended(account, held->place) ?: find_running(account, held->place);
    /* Only long turns are reported. */
    size_t took = interval                   ? took_class_of(interval->length)
                  : held->place.is_estimated ? NO_CLASS
                                             : 0;
    if (!held->is_out) {
        struct held_sample fresh = *held;
        fresh.sample = with_took(output, model, held->sample, took);
        array_push(&output->fresh, fresh);
    } else if (took != NO_CLASS && (took > held->took || held->took == NO_CLASS) &&
               held->sample.stack != STACK_OTHER) {
        struct sample undone = with_took(output, model, held->sample, held->took);
        undone.count = -undone.count;
        undone.value = -undone.value;
        array_push(&output->moves, undone);
        array_push(&output->moves, with_took(output, model, held->sample, took));
    } else {
        return;
    }
    held->is_out = true;
    held->took = (uint8_t)took;
}

struct part {
    struct turn_sample sample;
    bool is_on_cpu, is_runnable;
};

typedef ARRAY(struct part) part_list;

static int compare_heaviest_first(const void *left, const void *right) {
    const struct turn_sample *a = left, *b = right;
    return ORDER(b->value_ns, a->value_ns)
               ?: ORDER(map_pair(a->stack, a->tags), map_pair(b->stack, b->tags));
}

/* A sample stands for the time around it, of which some may lie outside the turn. */
static void trim(part_list *parts, bool is_on_cpu, int64_t most) {
    int64_t total = 0;
    array_each (part, parts)
        total += part->is_on_cpu == is_on_cpu ? part->sample.value_ns : 0;
    array_each (part, parts)
        if (total > most && part->is_on_cpu == is_on_cpu)
            part->sample.value_ns =
                (int64_t)((double)part->sample.value_ns * (double)most / (double)total);
}

static void gather(const struct turn_account *account, const struct interval *interval,
                   part_list *parts) {
    struct map positions = {0};
    array_each (held, &account->samples) {
        const struct sample *sample = &held->sample;
        if (sample->value > 0 && holds(interval, held->place))
            map_item(&positions, parts, map_pair(sample->stack, sample->tags),
                     (struct part){{sample->stack, sample->tags},
                                   sample->track == TRACK_CPU,
                                   held->state == STATE_RUNNABLE})
                ->sample.value_ns += sample->value;
    }
    map_free(&positions);
}

/* CPU time, and the wait for a CPU, are spread over many stacks, and any other wait has one. So the
 * kind of time is chosen first. */
static const struct part *most_telling(const part_list *parts, const struct turn *turn,
                                       struct model *model) {
    if (parts->count < 2)
        return parts->count ? parts->items : NULL;
    stack_id no_stack = model_named_stack(model, FRAME_NAME_NO_STACK);
    int64_t runnable_lead = 0;
    array_each (part, parts)
        if (!part->is_on_cpu)
            runnable_lead += part->is_runnable ? part->sample.value_ns : -part->sample.value_ns;
    bool is_on_cpu = turn->cpu_ns > turn->length_ns / 2;
    const struct part *named = NULL;
    array_each (part, parts) {
        if (part->sample.stack == STACK_OTHER || part->sample.stack == no_stack)
            continue;
        if (part->is_on_cpu == is_on_cpu && (is_on_cpu || part->is_runnable == (runnable_lead > 0)))
            return part;
        named = named ?: part;
    }
    return named ?: parts->items;
}

static struct turn describe(const struct turn_account *account, const struct interval *interval,
                            struct model *model, struct task task, int64_t origin) {
    struct turn turn = {.task = task,
                        .flags = interval->flags,
                        .start_us = (interval->began - origin) / MICROSECOND,
                        .length_ns = interval->length,
                        .cpu_ns = CLAMP(interval->cpu, 0, interval->length),
                        .tags = interval->tags};
    part_list parts = {0};
    gather(account, interval, &parts);
    trim(&parts, true, turn.cpu_ns);
    trim(&parts, false, turn.length_ns - turn.cpu_ns);
    array_sort(&parts, compare_heaviest_first);
    const struct part *main = most_telling(&parts, &turn, model);
    if (main) {
        turn.stack = main->sample.stack;
        turn.tags = tags_union(&model->tags, main->sample.tags, interval->tags);
    }
    array_each (part, &parts) {
        if (!part->sample.value_ns)
            break;
        struct turn_sample *last = &turn.samples[TURN_MAX_SAMPLES - 1];
        if (turn.sample_count < TURN_MAX_SAMPLES)
            turn.samples[turn.sample_count++] = part->sample;
        else
            *last = (struct turn_sample){STACK_OTHER, TAGS_NONE,
                                         last->value_ns + part->sample.value_ns};
    }
    array_free(&parts);
    return turn;
}

static int compare_longest_first(const void *left, const void *right) {
    return ORDER(((const struct interval *)right)->length, ((const struct interval *)left)->length);
}

static void describe_all(struct turn_account *account, struct model *model, struct task task,
                         int64_t origin, turn_list *turns) {
    array_sort(&account->ended, compare_longest_first);
    size_t described[2] = {0}; /* Turns, and spans. */
    array_each (interval, &account->ended)
        if (!interval->ticks_known && described[!!(interval->flags & TURN_IS_SPAN)]++ < TURNS_KEPT)
            array_push(turns, describe(account, interval, model, task, origin));
    array_each (interval, &account->running)
        if (interval->length >= MILLISECOND)
            array_push(turns, describe(account, interval, model, task, origin));
}

/* Moves a sample to the innermost running interval that holds it, so that it can be added to its
 * like. Returns false where there is none, and so no more use for the sample. */
static bool keep_for_running(const struct turn_account *account, struct held_sample *held) {
    if (is_before(account->last_serial, held->place.serial))
        return !find_ended(account, held->place) && held->ticks_unknown++ == 0;
    const struct interval *innermost = NULL;
    array_each (interval, &account->running)
        if (holds(interval, held->place) &&
            (!innermost || is_before(innermost->first, interval->first)))
            innermost = interval;
    if (innermost)
        held->place.serial = innermost->first;
    return innermost;
}

/* Samples with one hash are taken to be alike. */
static uint64_t likeness(const struct held_sample *held) {
    const struct sample *sample = &held->sample;
    const uint32_t fields[] = {sample->stack,       sample->tags,       sample->track,
                               sample->task.thread, held->took,         held->place.serial,
                               held->place.in_turn, held->place.in_span};
    return map_hash(fields, sizeof fields);
}

static void compact(struct turn_account *account) {
    struct held_sample *samples = account->samples.items;
    struct map positions = {0};
    size_t kept = 0;
    array_each (held, &account->samples) {
        if (!keep_for_running(account, held))
            continue;
        if (kept >= MAX_HELD_SAMPLES && !map_get(&positions, likeness(held))) {
            held->sample.stack = STACK_OTHER;
            held->sample.tags = TAGS_NONE;
            held->took = NO_CLASS;
        }
        uint64_t key = likeness(held), position = map_get(&positions, key);
        if (position) {
            samples[position - 1].sample.count += held->sample.count;
            samples[position - 1].sample.value += held->sample.value;
        } else if (kept < 2 * (size_t)MAX_HELD_SAMPLES) {
            samples[kept++] = *held;
            map_set(&positions, key, kept);
        }
    }
    account->samples.count = kept;
    map_free(&positions);
}

static bool has_ended(const struct turn_account *account, const struct interval *running) {
    array_each (interval, &account->ended)
        if (interval->first == running->first)
            return true;
    return false;
}

void turn_account_settle(struct turn_account *account, struct model *model, struct task task,
                         int64_t origin, struct turn_output *output) {
    output->fresh.count = output->moves.count = output->turns.count = 0;
    array_keep(interval, &account->running, !has_ended(account, interval));
    array_each (held, &account->samples)
        send_out(account, held, model, output);
    describe_all(account, model, task, origin, &output->turns);
    compact(account);
    /* The time just before a turn's end may be credited only at the next tick. */
    array_keep(interval, &account->ended, !interval->ticks_known++);
}

void turn_account_free(struct turn_account *account) {
    array_free(&account->samples);
    array_free(&account->ended);
    array_free(&account->running);
}

void turn_output_free(struct turn_output *output) {
    array_free(&output->fresh);
    array_free(&output->moves);
    array_free(&output->turns);
}
