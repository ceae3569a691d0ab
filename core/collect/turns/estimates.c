#include "core/collect/turns/estimates.h"

/* A wait is taken for a loop's once the thread has been found back in it so many times. */
enum { LOOP_VOTES = 3, MAX_LOOP_VOTES = 32 };

/* Polls are too far apart to say anything of a shorter turn. */
#define MIN_ESTIMATED_TURN (50 * MILLISECOND)

bool turn_estimates_has_loop(const struct thread *thread) {
    return thread->turns->loop_votes >= LOOP_VOTES;
}

/* Boyer and Moore's majority vote, among the waits on descriptors that the thread has entered. */
static void vote(struct thread *thread, stack_id stack) {
    struct turns_thread *own = thread->turns;
    if (own->slices_in_loop == thread->account->schedule.slices)
        return;
    own->slices_in_loop = thread->account->schedule.slices;
    own->loop_stack = own->loop_votes ? own->loop_stack : stack;
    if (stack != own->loop_stack)
        own->loop_votes--;
    else if (own->loop_votes < MAX_LOOP_VOTES)
        own->loop_votes++;
}

static bool interval_until(const struct thread *thread, int64_t end, struct interval *interval) {
    const struct turns_thread *own = thread->turns;
    *interval = (struct interval){
        own->serial,           own->serial,
        TURN_ESTIMATED,        own->away.began,
        end - own->away.began, thread->account->cpu_clock - own->away.cpu_at_start};
    return own->away.began && own->away.polls > 1 &&
           own->away.seen_at - own->away.began >= MIN_ESTIMATED_TURN;
}

bool turn_estimates_running(const struct thread *thread, int64_t now, struct interval *interval) {
    bool is_long = interval_until(thread, now, interval);
    interval->flags |= TURN_RUNNING;
    return is_long;
}

/* When a change between two polls took place: by the CPU time in between where it was running on
 * one side of it, and otherwise halfway. */
static int64_t part_away(const struct thread *thread, enum thread_state away, int64_t now) {
    int64_t gap = now - thread->account->observed_at;
    int64_t cpu = thread->account->cpu_clock - thread->turns->away.cpu_clock;
    return thread_state_wants_cpu(away) ? CLAMP(cpu, 0, gap) : gap / 2;
}

static void end_turn(struct thread *thread, int64_t now) {
    struct interval interval;
    int64_t end =
        thread->account->observed_at + part_away(thread, thread->account->seen.state, now);
    if (interval_until(thread, end, &interval))
        turn_account_note_end(&thread->account->turns, interval);
    thread->turns->away.began = 0;
}

/* Some runtimes pass their loop from thread to thread, and park those that are spare. */
static bool is_idle(const struct thread *thread, const struct observation *seen) {
    return seen->stack == thread->turns->loop_stack || seen->state == STATE_FUTEX ||
           seen->state == STATE_COND_WAIT || seen->state == STATE_SEMAPHORE;
}

static void note_away(struct thread *thread, const struct observation *seen, int64_t now) {
    struct turns_thread *own = thread->turns;
    struct task_status status = {.voluntary_switches = own->away.blocks};
    bool has_run = thread->account->cpu_clock != own->away.cpu_clock || !own->away.began;
    if (has_run)
        proc_read_status(&thread->files, &status);
    /* Any block but the one that it is in now may have been in the loop. */
    if (own->away.began &&
        status.voluntary_switches - own->away.blocks > !thread_state_wants_cpu(seen->state))
        end_turn(thread, now);
    if (!own->away.began) {
        own->serial++;
        own->away.began = now - part_away(thread, seen->state, now);
        own->away.cpu_at_start = own->away.cpu_clock;
        own->away.polls = 0;
    }
    own->away.blocks = status.voluntary_switches;
    own->away.seen_at = now;
    own->away.polls++;
}

struct turn_place turn_estimates_observe(struct thread *thread, const struct observation *seen,
                                         int64_t now) {
    struct turns_thread *own = thread->turns;
    if (seen->state == STATE_POLL)
        vote(thread, seen->stack);
    if (turn_estimates_has_loop(thread) && !is_idle(thread, seen))
        note_away(thread, seen, now);
    else if (own->away.began)
        end_turn(thread, now);
    own->away.cpu_clock = thread->account->cpu_clock;
    return turn_estimates_place(thread, now);
}

struct turn_place turn_estimates_place(const struct thread *thread, int64_t time) {
    const struct turns_thread *own = thread->turns;
    if (own->away.began && time >= own->away.began)
        return (struct turn_place){own->serial, .in_turn = true, .is_estimated = true};
    return (struct turn_place){0};
}
