#include "probes/record/loops.h"

#include "probes/record/turns.h"

enum {
    /* Programs also wait a few times as they start up, for a reply or for their own threads. */
    VISITS_PAST_START_UP = 8,
    /* So many other waits, without one visit home, show that the thread has moved on. */
    STRAYS_FROM_NEW_HOME = 16,
    STRAYS_FROM_OLD_HOME = 100000,
    /* Frames that differ by less may be two small helpers of one function. */
    FRAME_MARGIN_BYTES = 256,
};

/* How likely each kind is to be a wait for work. */
static const uint8_t ranks[] = {
    [WAIT_ONE_DESCRIPTOR] = 1, [WAIT_DESCRIPTORS] = 2, [WAIT_URING] = 2, [WAIT_ACCEPT] = 2,
    [WAIT_POOL] = 2,           [WAIT_CONNECTION] = 3,  [WAIT_EPOLL] = 4,
};

static bool is_former_home(const struct loop_state *loop, const struct wait *wait) {
    return wait->kind == loop->former_kind && wait->object == loop->former_object;
}

/* Whether the thread is back at the very place where it waited before, well outside a home that it
 * has only just found. That home was then a wait for a reply, whatever its kind. */
static bool encloses_home(const struct loop_state *loop, uintptr_t earlier_frame, uintptr_t frame) {
    return frame == earlier_frame && frame >= loop->frame + FRAME_MARGIN_BYTES &&
           loop->visits < VISITS_PAST_START_UP;
}

static bool is_return_to_outer(const struct loop_state *loop, const struct wait *wait,
                               uintptr_t frame) {
    /* An accept that brought nothing may be only a try, before the wait in select. */
    return is_former_home(loop, wait) && encloses_home(loop, loop->former_frame, frame) &&
           (wait->kind != WAIT_ACCEPT || loop->former_connection);
}

/* Whether a wait that is not the home should become it. A request is handled further down the stack
 * than the loop that fetched it, so of two waits of one rank the outer is the loop's. */
static bool takes_over(struct loop_state *loop, const struct wait *wait, uintptr_t frame) {
    bool is_settled = loop->kind == WAIT_EPOLL || loop->visits >= VISITS_PAST_START_UP;
    if (++loop->strays >= (is_settled ? STRAYS_FROM_OLD_HOME : STRAYS_FROM_NEW_HOME))
        return true;
    if (is_return_to_outer(loop, wait, frame))
        return true;
    if (loop->is_outer && frame + FRAME_MARGIN_BYTES <= loop->frame)
        return false;
    /* The thread has just been told that a connection is there. */
    if (wait->kind == WAIT_ACCEPT && loop->kind == WAIT_DESCRIPTORS)
        return false;
    if (is_former_home(loop, wait) && frame >= loop->frame && wait->kind != WAIT_ONE_DESCRIPTOR)
        return true;
    if (ranks[wait->kind] != ranks[loop->kind])
        return ranks[wait->kind] > ranks[loop->kind];
    return loop->visits < 2 || frame >= loop->frame + FRAME_MARGIN_BYTES;
}

static void move_home(struct loop_state *loop, const struct wait *wait, uintptr_t frame) {
    bool is_return = is_former_home(loop, wait);
    turns_end(is_return ? TURN_COUNTS : TURN_IS_VOID);
    *loop = (struct loop_state){.kind = (uint8_t)wait->kind,
                                .object = wait->object,
                                .frame = frame,
                                .visits = is_return ? 2 : 1,
                                .former_kind = loop->kind,
                                .former_object = loop->object,
                                .former_frame = loop->frame,
                                .former_connection = loop->connection,
                                .connection_frame = loop->connection_frame,
                                .is_outer = is_return_to_outer(loop, wait, frame),
                                .queue = wait->mutex};
}

/* A thread that gets connections from a pool or a listener keeps that as its home. */
static bool before_connection_wait(struct loop_state *loop, const struct wait *wait,
                                   uintptr_t frame) {
    int connection = (int)wait->object;
    if (loops_is_event_loop() && loop->connection != connection + 1) {
        if (loop->former_connection != connection + 1 ||
            !encloses_home(loop, loop->connection_frame, frame)) {
            loop->former_connection = 0;
            return false;
        }
        move_home(loop, &(struct wait){loop->former_kind, .object = loop->former_object},
                  loop->former_frame);
        loop->is_outer = true;
    }
    bool has_served = loop->is_serving && !(loop->has_polled && !wait->is_poll);
    turns_end(has_served ? TURN_COUNTS : TURN_COUNTS_IF_LONG);
    if (loop->kind == WAIT_NONE || loop->kind == WAIT_ONE_DESCRIPTOR)
        move_home(loop, wait, frame);
    loop->connection = connection + 1;
    loop->connection_frame = frame;
    loop->has_polled = wait->is_poll;
    loop->visits = VISITS_PAST_START_UP;
    loop->strays = 0;
    loop->is_serving = true;
    loop->is_fetching = false;
    return true;
}

bool loops_before_wait(const struct wait *wait, uintptr_t frame) {
    struct loop_state *loop = &self.loop;
    if (!state_probe_is_on(PROBE_TURNS)) {
        turns_end(TURN_IS_VOID);
        loop->queue = NULL;
        return false;
    }
    if (wait->kind == WAIT_CONNECTION)
        return before_connection_wait(loop, wait, frame);
    if (wait->kind == WAIT_NONE)
        return false;
    if (!LIKELY(wait->kind == loop->kind && wait->object == loop->object)) {
        if ((wait->is_instant && !(wait->kind == WAIT_EPOLL && loop->kind == WAIT_NONE)) ||
            !takes_over(loop, wait, frame))
            return false;
        move_home(loop, wait, frame);
        return true;
    }
    turns_end(loop->is_fetching ? TURN_COUNTS_IF_LONG : TURN_COUNTS);
    loop->visits += loop->visits < VISITS_PAST_START_UP;
    loop->strays = 0;
    loop->connection = 0;
    loop->is_serving = false;
    loop->is_fetching = wait->is_poll;
    loop->queue = wait->mutex;
    loop->fetch_site = loop->last_lock_site;
    return true;
}

static void begin_turn(const struct loop_state *loop, bool has_waited) {
    bool may_be_start_up = loop->visits < VISITS_PAST_START_UP;
    /* The first thread usually waits for the others to start, and then does something else. */
    if (loop->kind == WAIT_POOL && may_be_start_up && self.tid == image.pid)
        return;
    turns_begin(loop->kind == WAIT_POOL || loop->kind == WAIT_DESCRIPTORS
                    ? loop->visits < 2
                    : loop->kind == WAIT_ONE_DESCRIPTOR && may_be_start_up,
                has_waited);
}

void loops_after_wait(void) {
    begin_turn(&self.loop, true);
}

/* The lock that fetches a job is the last one taken before a wait. Until that has been seen, it is
 * any that is taken about as far up the stack as the wait. */
void loops_before_queue_lock(uintptr_t frame, uintptr_t caller) {
    struct loop_state *loop = &self.loop;
    loop->last_lock_site = frame ^ caller << 16;
    if (loop->fetch_site ? loop->fetch_site != loop->last_lock_site
                         : frame + FRAME_MARGIN_BYTES < loop->frame)
        return;
    if (!state_probe_is_on(PROBE_TURNS)) {
        turns_end(TURN_IS_VOID);
        return;
    }
    turns_end(TURN_COUNTS);
    loop->visits += loop->visits < VISITS_PAST_START_UP;
    loop->strays = 0;
    loop->is_serving = false;
    loop->is_fetching = true;
    begin_turn(loop, false);
}

void loops_note_closed(int connection) {
    struct loop_state *loop = &self.loop;
    if (loop->kind == WAIT_CONNECTION && loop->connection == connection + 1) {
        turns_end(TURN_COUNTS);
        *loop = (struct loop_state){0};
    }
}
