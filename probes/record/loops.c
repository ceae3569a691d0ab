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
    /* A request that runs its own loop is this far below it. Further off is a fiber's stack. */
    MIN_REENTRY_BYTES = 768,
    MAX_REENTRY_BYTES = 64 << 10,
    /* A leader has its array of events below where the followers wait. Much more is a request. */
    MAX_LEADER_BYTES = 4096,
    MAX_EPOLLS = 1024,
};

/* For each epoll descriptor: NULL, the one loop that has waited in it, or `several_loops`. */
SPARSE static const struct loop_state *_Atomic epoll_users[MAX_EPOLLS];
static const struct loop_state several_loops;

/* How likely each kind is to be a wait for work. */
static const uint8_t ranks[] = {
    [WAIT_ONE_DESCRIPTOR] = 1, [WAIT_DESCRIPTORS] = 2, [WAIT_URING] = 2, [WAIT_ACCEPT] = 2,
    [WAIT_POOL] = 2,           [WAIT_CONNECTION] = 3,  [WAIT_EPOLL] = 4,
};

static void note_epoll_user(const struct loop_state *loop, uintptr_t epoll) {
    const struct loop_state *user = NULL;
    if (epoll < MAX_EPOLLS && epoll_users[epoll] != &several_loops && epoll_users[epoll] != loop &&
        !atomic_compare_exchange_strong(&epoll_users[epoll], &user, loop))
        epoll_users[epoll] = &several_loops;
}

/* Leader and followers, as in Asio and Tokio: of the threads that share an epoll, one waits in it,
 * and the others park just outside. */
static bool is_led_from(uintptr_t epoll, uintptr_t leader_frame, uintptr_t follower_frame) {
    return follower_frame - leader_frame < MAX_LEADER_BYTES && epoll < MAX_EPOLLS &&
           epoll_users[epoll] == &several_loops;
}

static bool is_followers_wait(const struct loop_state *loop, const struct wait *wait,
                              uintptr_t frame) {
    /* The scheduler's own locks are futexes too, and may lie a little further out. */
    uintptr_t margin = wait->kind == WAIT_FUTEX ? FRAME_MARGIN_BYTES : 0;
    return loop->kind == WAIT_EPOLL && (wait->kind == WAIT_POOL || wait->kind == WAIT_FUTEX) &&
           frame + margin >= loop->follower_frame && is_led_from(loop->object, loop->frame, frame);
}

/* A slow request may look into its own loop now and then, as a script in Redis does. */
static bool is_reentry(const struct loop_state *loop, const struct wait *wait, uintptr_t frame) {
    uintptr_t depth = loop->blocked_frame - frame;
    return wait->is_instant && depth >= MIN_REENTRY_BYTES && depth < MAX_REENTRY_BYTES;
}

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
    bool is_settled = loop->visits >= (loop->kind == WAIT_EPOLL ? 1 : VISITS_PAST_START_UP);
    if (++loop->strays >= (is_settled ? STRAYS_FROM_OLD_HOME : STRAYS_FROM_NEW_HOME))
        return true;
    if (is_return_to_outer(loop, wait, frame))
        return true;
    if (wait->kind == WAIT_EPOLL && loop->kind == WAIT_POOL &&
        is_led_from(wait->object, frame, loop->frame))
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
                                .blocked_frame = wait->is_instant ? 0 : frame,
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

static bool before_other_wait(struct loop_state *loop, const struct wait *wait, uintptr_t frame) {
    if (is_followers_wait(loop, wait, frame)) {
        turns_end(TURN_COUNTS);
        loop->follower_frame = frame > loop->follower_frame ? frame : loop->follower_frame;
        loop->strays = 0;
        loop->connection = 0;
        loop->is_fetching = true;
        return true;
    }
    if (wait->kind == WAIT_EPOLL)
        note_epoll_user(loop, wait->object);
    if (wait->kind == WAIT_FUTEX ||
        (wait->is_instant && !(wait->kind == WAIT_EPOLL && loop->kind == WAIT_NONE)) ||
        !takes_over(loop, wait, frame))
        return false;
    move_home(loop, wait, frame);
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
    if (!LIKELY(wait->kind == loop->kind && wait->object == loop->object))
        return before_other_wait(loop, wait, frame);
    if (is_reentry(loop, wait, frame))
        return false;
    loop->blocked_frame = wait->is_instant ? loop->blocked_frame : frame;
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

void loops_note_closed(int fd) {
    struct loop_state *loop = &self.loop;
    if ((unsigned)fd < MAX_EPOLLS && epoll_users[fd])
        epoll_users[fd] = NULL;
    if (loop->kind == WAIT_CONNECTION && fd >= 0 && loop->connection - 1 == fd) {
        turns_end(TURN_COUNTS);
        *loop = (struct loop_state){0};
    } else if (loop->object == (uintptr_t)fd &&
               (loop->kind == WAIT_ACCEPT || loop->kind == WAIT_EPOLL ||
                loop->kind == WAIT_URING)) {
        /* The loop is over, unless it makes a new descriptor for each wait. */
        if (loop->visits >= 2)
            turns_end(TURN_COUNTS);
        else
            turns_doubt();
        loop->visits = 0;
    }
}

void loops_disown(const void *condition) {
    if (self.loop.kind == WAIT_POOL && self.loop.object == (uintptr_t)condition) {
        turns_end(TURN_IS_VOID);
        self.loop = (struct loop_state){0};
    }
}
