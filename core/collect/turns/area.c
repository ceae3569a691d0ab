#include "core/collect/turns/area.h"

#include "core/model/traffic.h"

/* proftop's own. A program that set one would make its numbers untrue. */
static const char *const reserved_keys[] = {TAG_STATE,   TAG_TOOK, TAG_ON,    TAG_AWAITS, TAG_TITLE,
                                            TAG_TRAFFIC, "thread", "process", "pid",      "tid"};

void turn_area_open(struct process *process, struct turn_area *area, uint8_t generation,
                    int64_t clock_offset) {
    *process->turns = (struct turns_process){area, generation, clock_offset,
                                             .next_look = area ? process->session->now : 0};
}

void turn_area_close(struct process *process) {
    map_free(&process->turns->sets);
    array_free(&process->turns->rows);
    array_free(&process->turns->slow_tids);
    *process->turns = (struct turns_process){0};
}

void turn_area_match_threads(struct process *process) {
    struct turns_process *turns = process->turns;
    uint32_t claims = turns->area ? process->probes.header->turn_claims : 0;
    if (claims == turns->claims_seen)
        return;
    bool are_all_known = true;
    for (size_t i = 0, count = turn_area_thread_count(turns->area); i < count; i++) {
        int32_t tid = turns->area->owners[i];
        struct thread *thread = tid ? thread_find(process, tid) : NULL;
        if (thread) {
            thread->turns->place = (unsigned)i + 1;
            thread->turns->has_had_place = true;
        }
        are_all_known &= thread || !tid;
    }
    /* The record of a thread's start may still be in the ring. */
    if (are_all_known)
        turns->claims_seen = claims;
}

const struct area_thread *turn_area_thread(struct process *process, struct thread *thread) {
    const struct turn_area *area = process->turns->area;
    unsigned place = thread->turns->place;
    if (area && place && area->owners[place - 1] == thread->own_tid)
        return &area->threads[place - 1];
    thread->turns->place = 0;
    return NULL;
}

uint64_t turn_area_mark_address(struct process *process, struct thread *thread) {
    const struct turn_area *area = process->turns->area;
    const struct area_thread *shared = turn_area_thread(process, thread);
    struct turns_thread *own = thread->turns;
    if (shared) {
        own->mark_address = shared->mark_address;
    } else if (area && !own->mark_address &&
               own->claims_searched != process->probes.header->turn_claims) {
        own->claims_searched = process->probes.header->turn_claims;
        for (size_t i = 0, count = turn_area_thread_count(area); i < count; i++)
            if (area->threads[i].tid == thread->own_tid)
                own->mark_address = area->threads[i].mark_address;
    }
    return own->mark_address;
}

static void copy_text(char text[RING_NAME_BYTES], const char *shared) {
    memcpy(text, shared, RING_NAME_BYTES);
    text[RING_NAME_BYTES - 1] = '\0';
}

static struct tag read_tag(struct process *process, unsigned id) {
    const struct turn_area *area = process->turns->area;
    struct model *model = process->session->model;
    char key[RING_NAME_BYTES] = TAG_SPAN, value[RING_NAME_BYTES] = "[other]";
    unsigned key_id = area_key_of(area, id);
    if (key_id != AREA_SPAN_KEY)
        copy_text(key, area->keys[key_id].text);
    if (id >= AREA_FIRST_TAG)
        copy_text(value, area->tags[id % AREA_TAGS].value);
    for (size_t i = 0; i < COUNT_OF(reserved_keys); i++)
        if (strcmp(key, reserved_keys[i]) == 0) {
            model_notice(model,
                         "The tag key \"%s\" is proftop's own, so the program's is left out.", key);
            return (struct tag){0};
        }
    return tags_make(&model->tags, &model->names, key, value);
}

static tags_id read_set(struct process *process, struct area_set set, uint64_t key) {
    struct tag list[AREA_SET_TAGS];
    size_t count = 0;
    for (; count < AREA_SET_TAGS && set.tags[count]; count++)
        list[count] = read_tag(process, set.tags[count]);
    tags_id tags = tags_intern(&process->session->model->tags, list, count);
    map_set(&process->turns->sets, key, 1 + (uint64_t)tags);
    return tags;
}

tags_id turn_area_tag(struct process *process, unsigned tag) {
    uint64_t key = AREA_SETS + tag, known = map_get(&process->turns->sets, key);
    return known ? (tags_id)(known - 1)
                 : read_set(process, (struct area_set){{tag % AREA_TAGS}}, key);
}

struct thread_context turn_area_context(struct process *process, uint64_t word) {
    const struct turns_process *turns = process->turns;
    union mark mark = {word};
    if (!word || !turns->area || mark.generation != turns->generation || mark.set >= AREA_SETS)
        return (struct thread_context){0};
    uint64_t known = mark.set ? map_get(&turns->sets, mark.set) : 1 + TAGS_NONE;
    return (struct thread_context){
        known ? (tags_id)(known - 1) : read_set(process, turns->area->sets[mark.set], mark.set),
        {mark.serial, mark.flags & MARK_IN_TURN, mark.flags & MARK_IN_SPAN}};
}

bool turn_area_read_interval(const struct process *process, const struct area_interval *shared,
                             struct area_interval *copy) {
    uint32_t serial = shared->serial;
    if (!serial)
        return false;
    memcpy(copy, shared, sizeof *copy);
    atomic_thread_fence(memory_order_acquire);
    copy->began = wrapping_add(copy->began, process->turns->clock_offset);
    return shared->serial == serial && copy->began > process->image_since - SECOND &&
           copy->began < process->session->now + 10 * SECOND && copy->cpu_clock >= 0;
}

void turn_area_tell_limits(struct process *process) {
    struct turns_process *turns = process->turns;
    struct model *model = process->session->model;
    uint32_t limits = turns->area->limits_reached & ~turns->limits_told;
    turns->limits_told |= limits;
    if (limits & LIMIT_THREADS)
        model_notice(model,
                     "Past %d threads of a process, further ones have no turns, spans or tags.",
                     AREA_THREADS);
    if (limits & LIMIT_DEPTH)
        model_notice(
            model, "Spans nested over %d deep are left out. Is a call of proftop_span_end missing?",
            AREA_SPAN_DEPTH);
    if (limits & LIMIT_TAGS)
        model_notice(model,
                     "Some of the program's tags are left out: a thread may have %d at once, and a "
                     "process %d keys.",
                     AREA_SET_TAGS - 1, AREA_KEYS - 1);
    if (limits & LIMIT_VALUES)
        model_notice(model, "The program has so many names of spans or values of tags that later "
                            "ones are shown as [other].");
}
