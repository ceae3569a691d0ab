/* Time lost to a lock, a peer, a pipe or a file, told by where its chain of waits ends. */
#include "core/findings/causes.h"
#include "core/findings/idle_queue.h"
#include "core/findings/nagle.h"
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/units.h"

/* A load is time lost over the time that passed: the number of threads that wait, on average. */
static const double LEAST_LOAD = 0.1;   /* Less is within what any busy program loses. */
static const double PROBLEM_LOAD = 0.4; /* Two threads that take turns with a lock come to 0.5. */
/* Of the waiters' time at work. Below it, ending the wait would gain them little. */
static const double LOCK_SHARE = 0.2, PEER_SHARE = 0.5;
/* A client that does nothing but ask always waits, however fast its peer. Round trips within a site
 * take under a millisecond, and a few where the peer must first wait for a CPU. */
static const double SLOW_REPLY = 10 * MILLISECOND;
/* An event loop wakes for other connections too, so its waits are shorter than the replies take. */
static const double SLOW_REPLY_IN_LOOP = 4 * MILLISECOND;
/* Threads with time to spare delay only the request at hand, so its wait has to be longer. */
static const double SLOW_REPLY_IN_POOL = 25 * MILLISECOND;
/* A person notices this in each request, however few those are. */
static const double VERY_SLOW_REPLY = TRAFFIC_OVERDUE_MS * MILLISECOND;
/* Replies of 133 ms are overdue for this share of the wait. */
static const double OVERDUE_SHARE = 0.25;
/* A subscription that is five seconds old, and has had no news, was silent for more than this. */
static const double SILENT_SHARE = 0.25;
/* On a quick disk most of a sync is CPU time, so a loop's waits for it may be only this share. */
static const double LOOP_FILE_NOTE = 0.01;
/* A holder is looked at some time after its waiter, so a shorter hold is over by then. */
static const double VISIBLE_HOLD = 2 * MILLISECOND;
/* Holders that wait this many times as long for a CPU as they run make any lock look contended. */
enum { TIMES_STARVED = 4 };
/* A contended lock changes hands many times in this time. */
enum { STUCK_MS = 3000 };
/* Threads that wake this many times as often as a waiter do not depend on each of its replies. */
enum { TIMES_LIVELIER = 10 };
/* Sleeping for this share of its time, a thread sets its own pace. */
static const double PAUSE_SHARE = 0.02;

/* The kernel cannot always tell a reply from news that was subscribed to. Names often can. */
static const char ASKS[] = " query ask fetch request reply response call rpc lookup answer ";
static const char SUBSCRIBES[] =
    " subscribe subscriber subscription subscriptions watch watcher feed follow follower tail "
    "heartbeat keepalive replica replication ";
/* These are also in the names of what handles a piece of news, and may ask a peer about it. */
static const char MAY_LISTEN[] = " listen listener notification notifications notify event events "
                                 "news updates consume consumer monitor stream idle ";
/* A place in a pool is awaited as work is. */
static const char BORROWS[] = " acquire borrow checkout lease permit ";
static const char JOBS[] = " job work task next pop dequeue accept queue worker ";
/* A read is seldom more than two helpers away from the function that means it. */
enum { NAMING_DEPTH = 3 };

enum verdict { HARMLESS, NOTE, PROBLEM };

static bool is_socket(const struct scene *scene, const struct activity *wait) {
    return wait_is_on(scene, wait, "tcp") || wait_is_on(scene, wait, "unix") ||
           wait_is_on(scene, wait, "udp");
}

static bool is_file(const struct scene *scene, const struct activity *wait) {
    return wait->state == STATE_DISK || wait_is_on(scene, wait, "file");
}

static const struct scene_thread *waiter_of(const struct scene *scene, const struct loss *loss) {
    return &scene->threads.items[loss->largest.thread];
}

static bool is_named(const struct scene *scene, const struct loss *loss, const char *words) {
    return place_has_word(scene->model, loss->place, NAMING_DEPTH, words) ||
           name_has_word(model_text(scene->model, waiter_of(scene, loss)->row.task.thread), words);
}

static double unanswered_share(const struct loss *loss) {
    return loss_traffic_share(loss, TRAFFIC_SENT) + loss_traffic_share(loss, TRAFFIC_OVERDUE) +
           loss_traffic_share(loss, TRAFFIC_SILENT);
}

/* Twice a second is more often than heartbeats come. */
static bool is_repeated(const struct scene *scene, const struct loss *loss) {
    return loss->wakes >= 2 * scene->length / SECOND * (double)loss->threads;
}

/* Whether the kernel saw it ask again and again. Wake-ups on a silent connection are timeouts, and
 * a few that are long past were its start. */
static bool keeps_asking(const struct scene *scene, const struct loss *loss, bool repeats) {
    enum { SEVERAL_WAKES = 4 };
    if (loss->by_traffic[TRAFFIC_UNKNOWN] >= loss->time / 2 ||
        loss_traffic_share(loss, TRAFFIC_SILENT) > SILENT_SHARE)
        return false;
    return repeats || (loss->wakes >= SEVERAL_WAKES * (double)loss->threads &&
                       waiter_of(scene, loss)->ran_at >= scene->range.to - TRAFFIC_SILENT_MS &&
                       !is_named(scene, loss, MAY_LISTEN));
}

/* Whether a read from a socket or a pipe is for a reply. Waiting is the whole job of a subscriber,
 * and of a reader of a child's log. */
static bool awaits_reply(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    bool is_poll = wait->state == STATE_POLL;
    bool repeats = is_repeated(scene, loss);
    /* An event loop also watches pipes, and datagrams that need no reply. */
    bool is_watched =
        is_poll && !wait_is_on(scene, wait, "tcp") && !wait_is_on(scene, wait, "unix");
    if (waiter_of(scene, loss)->has_clients && !is_watched)
        return true;
    if (is_named(scene, loss, SUBSCRIBES))
        return false;
    bool is_unasked =
        loss_traffic_share(loss, TRAFFIC_RECEIVED) + loss_traffic_share(loss, TRAFFIC_ONE_WAY) >
        0.5;
    if (place_has_word(scene->model, loss->place, is_unasked || is_watched ? 1 : NAMING_DEPTH,
                       ASKS) &&
        !place_has_word(scene->model, loss->place, 1, MAY_LISTEN))
        return true;
    if (is_unasked || is_watched)
        return false;
    /* A subscriber's poll counts as a loop with turns. */
    if ((loss->serving > loss->time / 2 && !is_poll) || keeps_asking(scene, loss, repeats))
        return true;
    repeats &= loss_traffic_share(loss, TRAFFIC_SILENT) <= SILENT_SHARE;
    /* Nothing shows who sent last on a Unix socket, and that is where daemons poll for news. */
    repeats &= !is_poll || !wait_is_on(scene, wait, "unix");
    return is_socket(scene, wait) && (repeats || (loss->threads > 2 && !is_poll)) &&
           !is_named(scene, loss, MAY_LISTEN);
}

static bool is_in_mid_task(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    bool serves = loss->serving > loss->time / 2;
    if (wait->state == STATE_WRITE || wait->state == STATE_CONNECT)
        return true;
    /* A supervisor waits once. */
    if (wait_is_on(scene, wait, "thread ") || wait_is_on(scene, wait, "child "))
        return serves && (loss->turns >= 2 || (wait->state == STATE_CHILD_WAIT && loss->wakes > 2));
    if (is_socket(scene, wait) || wait_is_on(scene, wait, "pipe"))
        return awaits_reply(scene, loss);
    return serves || loss->threads > 1;
}

/* A refresher asks, pauses and asks again, while the others go on with the last answer. If they did
 * wait for it, the chain from their wait would lead here. */
static bool is_in_background(const struct scene *scene, const struct loss *loss) {
    const struct scene_thread *waiter = waiter_of(scene, loss);
    if (loss->threads > 1 || waiter->has_clients ||
        waiter->asleep + waiter->idle < PAUSE_SHARE * waiter->life)
        return false;
    double wakes = 0;
    size_t lively = 0;
    array_each (other, &scene->threads)
        if (other->row.task.pid == waiter->row.task.pid && other != waiter &&
            (double)other->row.switches > loss->wakes) {
            wakes += (double)other->row.switches;
            /* One that has no clients may be only a timer. */
            lively += other->has_clients ? 2 : 1;
        }
    return lively >= 2 && wakes >= TIMES_LIVELIER * loss->wakes;
}

/* Servers give their syncs to one thread so that the others need not wait. If those do, the chain
 * from their wait leads here. */
static bool is_flusher(const struct scene *scene, const struct loss *loss) {
    const struct scene_thread *waiter = waiter_of(scene, loss);
    if (loss->threads > 1 || waiter->has_clients)
        return false;
    array_each (other, &scene->threads)
        if (other->row.task.pid == waiter->row.task.pid && other != waiter &&
            thread_serves(other) && other->row.last_wait != STATE_ACCEPT && thread_is_lively(other))
            return true;
    return is_in_background(scene, loss);
}

static enum verdict judge_lock(const struct scene *scene, const struct loss *loss) {
    if (idle_queue_explains(scene, loss))
        return HARMLESS;
    bool is_starved = loss->ready > TIMES_STARVED * loss->cpu && loss->ready > loss->time;
    return loss->time >= PROBLEM_LOAD * scene->length &&
                   loss->time >= LOCK_SHARE * (loss->cpu + loss->held_up) && !is_starved
               ? PROBLEM
               : NOTE;
}

static enum verdict judge_file(const struct scene *scene, const struct loss *loss) {
    const struct scene_thread *waiter = waiter_of(scene, loss);
    double load = loss->time / scene->length, share = loss->time / (loss->cpu + loss->held_up);
    if (waiter->is_loop && loss->time >= LOOP_FILE_SHARE * loss->life && share >= LOCK_SHARE)
        return PROBLEM;
    if (load < LEAST_LOAD)
        return waiter->is_loop ? NOTE : HARMLESS;
    /* A client waits too, so half the load is enough. */
    return is_in_mid_task(scene, loss) && share >= PEER_SHARE &&
                   load >= PROBLEM_LOAD / (waiter->has_clients + 1) && !is_flusher(scene, loss)
               ? PROBLEM
               : NOTE;
}

static enum verdict judge_peer(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    double load = loss->time / scene->length, mean = loss_mean_wait(loss);
    if (!is_in_mid_task(scene, loss)) {
        bool may_ask = unanswered_share(loss) > 0.5 ||
                       (wait_is_on(scene, wait, "unix") && is_repeated(scene, loss));
        return may_ask && !is_named(scene, loss, SUBSCRIBES) && !is_named(scene, loss, MAY_LISTEN)
                   ? NOTE
                   : HARMLESS;
    }
    if (nagle_holds_requests(loss))
        return PROBLEM;
    bool is_very_slow =
        mean >= VERY_SLOW_REPLY || loss->overdue >= OVERDUE_SHARE * loss->time ||
        loss_traffic_share(loss, TRAFFIC_OVERDUE) + loss_traffic_share(loss, TRAFFIC_SILENT) >=
            OVERDUE_SHARE;
    /* A write blocks only once a whole buffer is unread, so even short ones show a backlog. */
    bool is_slow = is_very_slow || wait->state == STATE_WRITE ||
                   mean >= (wait->state == STATE_POLL ? SLOW_REPLY_IN_LOOP : SLOW_REPLY);
    bool is_much = (load >= PROBLEM_LOAD &&
                    (loss->time >= PROBLEM_LOAD * loss->life || mean >= SLOW_REPLY_IN_POOL)) ||
                   (load >= PROBLEM_LOAD / 2 && is_very_slow);
    return is_slow && is_much && loss->time >= PEER_SHARE * (loss->cpu + loss->held_up) &&
                   (wait->state == STATE_WRITE || !is_in_background(scene, loss))
               ? PROBLEM
               : NOTE;
}

static enum verdict judge(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    /* Nothing can be said of a join whose thread is not known, as in Python. */
    if (wait_is_on(scene, wait, "barrier") || wait_is_on(scene, wait, "page fault") ||
        strcmp(model_text(scene->model, wait->on), "thread") == 0)
        return HARMLESS;
    if (is_file(scene, wait))
        return judge_file(scene, loss);
    if (loss->time < LEAST_LOAD * scene->length)
        return HARMLESS;
    return wait_is_for_lock(scene, wait) || wait->state == STATE_FILE_LOCK
               ? judge_lock(scene, loss)
               : judge_peer(scene, loss);
}

/* With no holder to follow there is no circle to show, but the wait that never ends is plain. */
static void tell_stuck(const struct scene *scene, const struct loss *loss,
                       struct finding *finding) {
    size_t count = 0;
    int64_t since = 0;
    array_each (thread, &scene->threads)
        if (thread->row.state == STATE_LOCK && thread->row.since <= scene->range.to - STUCK_MS &&
            thread->row.task.pid == waiter_of(scene, loss)->row.task.pid &&
            scene_last_activity(scene, thread).on == loss->largest.on) {
            count++;
            since = MAX(since, thread->row.since);
        }
    if (count == loss->threads)
        finding_say(finding, " No waiter has had it for %s, so this may be a deadlock.",
                    units_duration(scene->range.to - since).text);
}

static void report(const struct scene *scene, const struct loss *loss, bool is_problem,
                   finding_list *found) {
    struct activity first = loss->largest;
    first.stack = loss->place.stack;
    struct chain chain =
        nagle_holds_requests(loss) ? (struct chain){{first}, 1} : chain_follow(scene, first);
    /* A wait for news looks the same as one for a place in a pool, but for the others' work. */
    if (chain_leads_to_deadlock(scene, &chain) ||
        (first.awaited == AWAITED_WORK && !chain.is_inferred))
        return;
    const struct activity *last = &chain.waits[chain.count - 1];
    struct finding finding = loss_tell(scene, loss, chain.count == 1 && !chain.has_end);
    finding.is_problem = is_problem;
    finding.kind = causes_tell(scene, &chain, loss_mean_wait(loss) < VISIBLE_HOLD, &finding);
    if (chain.count == 1 && !chain.has_end)
        tell_stuck(scene, loss, &finding);
    finding.subject = last->on ?: last->state;
    if (finding.kind == FINDING_CPU)
        finding.subject = scene->threads.items[chain.end.thread].row.task.thread;
    /* One queue may pass through several such locks, and nothing tells which belong together. */
    if (wait_is_on(scene, last, ON_OWN_LOCK))
        finding.subject = scene->threads.items[last->thread].row.task.process;
    if (finding.kind == FINDING_WAIT && chain.count == 1) {
        nagle_tell(scene, loss, &finding);
        if (!nagle_holds_requests(loss) && scene_server_of(scene, last->on))
            finding.weight = WEIGHT_VICTIM + finding.weight / WEIGHT_STOPPED;
    }
    finding_add_figure(&finding, "chain_length", (double)chain.count);
    array_push(found, finding);
}

static bool waits_to_borrow(const struct scene *scene, const struct activity *wait) {
    if (!wait_is_on_queue(wait) || wait->time < LEAST_LOAD * scene->length ||
        !thread_is_lively(&scene->threads.items[wait->thread]))
        return false;
    struct place place = place_of_stack(scene->model, wait->stack);
    return place_has_word(scene->model, place, 1, BORROWS) &&
           !place_has_word(scene->model, place, 1, JOBS);
}

static bool is_lost(const struct scene *scene, const struct activity *wait) {
    return wait->awaited == AWAITED_ANSWER || wait_keeps_client(scene, wait) ||
           waits_to_borrow(scene, wait);
}

void rule_waits(const struct scene *scene, finding_list *found) {
    loss_list losses = {0};
    losses_list(scene, is_lost, scene->wants_notes ? LOOP_FILE_NOTE : LOOP_FILE_SHARE, &losses);
    array_each (loss, &losses) {
        enum verdict verdict = judge(scene, loss);
        if (verdict == PROBLEM || (verdict == NOTE && scene->wants_notes))
            report(scene, loss, verdict == PROBLEM, found);
    }
    array_free(&losses);
}
