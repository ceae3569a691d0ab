#include "probes/record/turns.h"

#include "probes/record/area_index.h"
#include "probes/record/histograms.h"
#include "probes/record/tag_sets.h"
#include "probes/record/thread_clock.h"
#include "probes/record/threads.h"
#include "probes/ring/ring.h"

#include <pthread.h>
#include <sys/auxv.h>

extern void *__libc_stack_end;

/* A perf event copies the stack from the pointer upwards. Above any other thread's stack lies its
 * local storage, and above the first one's the auxiliary vector, whose last value has no meaning.
 */
static uint64_t *word_above_stack(void) {
    if (cpu_stack_pointer(NULL) < (uintptr_t)pthread_self() || self.tid != image.pid)
        return &self.mark;
    uint64_t *word = __libc_stack_end, random = getauxval(AT_RANDOM);
    while ((uintptr_t)(word + 1) < random && !(word[0] == AT_RANDOM && word[1] == random))
        word++;
    while ((uintptr_t)(word + 1) < random && word[0] != AT_NULL)
        word += 2;
    return (uintptr_t)(word + 2) <= random ? word + 1 : &self.mark;
}

/* The collector gives a place's counts to its latest thread, so it should first have read those of
 * the one before. Each place that was ever used costs it time, so only the first few get a rest. */
static bool is_resting(const struct turn_area *area, unsigned place, int64_t now) {
    enum { PLACES_THAT_REST = 64, REST_MS = 1000 };
    return place < PLACES_THAT_REST && place < area->thread_count &&
           now - area->threads[place].turn.began < REST_MS * MS;
}

static unsigned claim_place(struct turn_area *area) {
    int64_t now = thread_clock_now();
    for (unsigned place = 0; place < AREA_THREADS; place++)
        if (!area->owners[place] && !is_resting(area, place, now) &&
            atomic_compare_exchange_strong(&area->owners[place], &(int32_t){0}, self.tid))
            return place;
    return AREA_THREADS;
}

__attribute__((noinline)) static struct area_thread *enter(struct ring_header *ring) {
    struct turn_area *area = image.turn_area;
    threads_ensure_known();
    /* Only a thread whose end we will see may have a place. */
    if (!area || !self.slot || self.stage != THREAD_KNOWN)
        return NULL;
    self.mark = 0;
    self.turns = (struct turn_state){.generation = image.generation, .mark_copy = &self.mark};
    unsigned place = claim_place(area);
    if (place == AREA_THREADS) {
        area_note_limit(area, LIMIT_THREADS);
        return NULL;
    }
    struct area_thread *thread = &area->threads[place];
    self.turns.mark_copy = word_above_stack();
    self.turns.place = (uint16_t)place;
    self.turns.thread = thread;
    thread->tid = self.tid;
    thread->mark_address = (uintptr_t)self.turns.mark_copy;
    for (uint32_t count = area->thread_count;
         count <= place && !atomic_compare_exchange_weak(&area->thread_count, &count, place + 1);)
        continue;
    ring->turn_claims++;
    return thread;
}

/* NULL where the thread has no place in the present ring. */
static inline struct area_thread *present_thread(void) {
    return state_ring() && self.turns.generation == image.generation ? self.turns.thread : NULL;
}

static inline struct area_thread *own_thread(void) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return NULL;
    return LIKELY(self.turns.generation == image.generation) ? self.turns.thread : enter(ring);
}

static inline void publish(struct area_thread *thread, uint16_t set) {
    unsigned depth = self.turns.depth < AREA_SPAN_DEPTH ? self.turns.depth : AREA_SPAN_DEPTH;
    uint32_t turn = atomic_load_explicit(&thread->turn.serial, memory_order_relaxed);
    uint32_t span =
        depth ? atomic_load_explicit(&thread->spans[depth - 1].serial, memory_order_relaxed) : 0;
    union mark mark = {.serial = !span || (turn && (int32_t)(turn - span) > 0) ? turn : span,
                       .set = set,
                       .generation = (uint8_t)self.turns.generation,
                       .flags = (uint8_t)((turn ? MARK_IN_TURN : 0) | (span ? MARK_IN_SPAN : 0))};
    *(volatile uint64_t *)&self.mark = mark.word;
    *(volatile uint64_t *)self.turns.mark_copy = mark.word;
    atomic_store_explicit(&thread->mark, mark.word, memory_order_release);
}

static inline uint16_t present_set(void) {
    return (union mark){self.mark}.set;
}

static inline void open_interval(struct area_thread *thread, struct area_interval *interval,
                                 int64_t now) {
    uint32_t serial = atomic_load_explicit(&thread->last_serial, memory_order_relaxed) + 1 ?: 1;
    interval->began = now;
    interval->cpu_clock = thread_clock_cpu(now);
    atomic_store_explicit(&thread->last_serial, serial, memory_order_relaxed);
    atomic_store_explicit(&interval->serial, serial, memory_order_release);
    _Atomic uint32_t *wants_wakeup = &image.mapping->wants_turn_wakeup;
    if (!LIKELY(!atomic_load_explicit(wants_wakeup, memory_order_relaxed)) &&
        atomic_exchange(wants_wakeup, 0))
        ring_wake_collector();
}

__attribute__((noinline)) static void report(const struct area_thread *thread,
                                             const struct area_interval *interval, int64_t now,
                                             uint16_t flags) {
    int64_t length = now - interval->began;
    thread_clock_read_cpu(now);
    int64_t cpu = self.clock.cpu - interval->cpu_clock;
    struct event event = {EVENT_TURN, flags,
                          .subject = (uint64_t)thread->last_serial << 32 | interval->serial,
                          .amount = (uint64_t)length, .detail = (uint64_t)(cpu < 0 ? 0 : cpu)};
    ring_write_timed(&event, self.tid, interval->began);
}

/* The record is written first, so that the collector always finds a long turn in one or the other
 * place. Returns the time. */
static inline int64_t close_interval(struct area_thread *thread, struct area_interval *interval,
                                     uint16_t flags, enum turn_ending ending) {
    int64_t now = thread_clock_now(), length = now > interval->began ? now - interval->began : 0;
    bool is_long = length >= LONG_TURN_NS && ending != TURN_IS_VOID;
    if (is_long)
        report(thread, interval, now, flags);
    if (is_long || ending == TURN_COUNTS)
        histograms_add(image.turn_area, self.turns.place, interval->name, length);
    atomic_store_explicit(&interval->serial, 0, memory_order_release);
    /* A reader that sees the next interval's fields must also see that this one has ended. */
    atomic_thread_fence(memory_order_release);
    return now;
}

void turns_begin(bool is_unproven, bool has_waited) {
    struct area_thread *thread = own_thread();
    if (!thread)
        return;
    int64_t now = thread_clock_now();
    if (has_waited && self.turns.ended_at)
        thread_clock_note_wait(now - self.turns.ended_at);
    self.turns.ended_at = 0;
    thread->is_unproven = is_unproven;
    open_interval(thread, &thread->turn, now);
    publish(thread, present_set());
}

void turns_end(enum turn_ending ending) {
    struct area_thread *thread = present_thread();
    self.turns.ended_at = 0;
    if (!thread || !atomic_load_explicit(&thread->turn.serial, memory_order_relaxed))
        return;
    self.turns.ended_at = close_interval(thread, &thread->turn, 0, ending);
    publish(thread, present_set());
}

void turns_doubt(void) {
    struct area_thread *thread = present_thread();
    if (thread)
        thread->is_unproven = true;
}

void turns_begin_span(const char *name) {
    struct area_thread *thread = own_thread();
    if (!thread)
        return;
    uint32_t depth = self.turns.depth;
    self.turns.depth += depth < UINT32_MAX;
    atomic_signal_fence(memory_order_seq_cst);
    if (depth >= AREA_SPAN_DEPTH) {
        area_note_limit(image.turn_area, LIMIT_DEPTH);
        return;
    }
    struct area_interval *span = &thread->spans[depth];
    uint16_t outer_set = present_set();
    struct tag_change change =
        tag_sets_change(image.turn_area, outer_set, NULL, name && *name ? name : "[unnamed]");
    span->name = change.tag;
    span->outer_set = outer_set;
    open_interval(thread, span, thread_clock_now());
    publish(thread, change.set);
}

static inline void end_span(struct area_thread *thread, uint16_t flags) {
    uint32_t depth = self.turns.depth - 1;
    if (depth >= AREA_SPAN_DEPTH) {
        self.turns.depth = depth;
        return;
    }
    struct area_interval *span = &thread->spans[depth];
    uint16_t outer_set = span->outer_set;
    close_interval(thread, span, (uint16_t)(flags | EVENT_SPAN | (depth ? EVENT_NESTED : 0)),
                   TURN_COUNTS);
    /* Only now may a signal handler's span take this place. */
    atomic_signal_fence(memory_order_seq_cst);
    self.turns.depth = depth;
    publish(thread, outer_set);
}

void turns_end_span(void) {
    struct area_thread *thread = present_thread();
    if (thread && self.turns.depth)
        end_span(thread, 0);
}

void turns_tag(const char *key, const char *value) {
    struct area_thread *thread = key && *key ? own_thread() : NULL;
    if (thread)
        publish(thread, tag_sets_change(image.turn_area, present_set(), key, value).set);
}

void turns_leave(void) {
    struct area_thread *thread = present_thread();
    if (!thread)
        return;
    self.turns.depth = self.turns.depth < AREA_SPAN_DEPTH ? self.turns.depth : AREA_SPAN_DEPTH;
    while (self.turns.depth)
        end_span(thread, EVENT_CUT_OFF);
    if (thread->turn.serial)
        close_interval(thread, &thread->turn, EVENT_CUT_OFF,
                       thread->is_unproven ? TURN_IS_VOID : TURN_COUNTS_IF_LONG);
    publish(thread, 0);
    self.turns.thread = NULL;
    thread->turn.began = thread_clock_now(); /* Its rest begins. */
    image.turn_area->owners[self.turns.place] = 0;
}

void turns_forked(void) {
    self.mark = 0;
    /* A signal handler may have forked, and will then return into a hook that writes the copy. */
    self.turns = (struct turn_state){.mark_copy = &self.mark};
    self.loop = (struct loop_state){0};
    self.clock.cpu_due = 0;
}
