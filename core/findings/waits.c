/* Time lost to a lock, a peer, a pipe or a file, told by where its chain of waits ends. */
#include "core/findings/chain.h"
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/lock_targets.h"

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
static const double VERY_SLOW_REPLY = 100 * MILLISECOND;
/* Linux delays an ACK by 40 ms, and its timer runs up to two ticks late. */
static const double DELAYED_ACK_FROM = 38 * MILLISECOND, DELAYED_ACK_TO = 48 * MILLISECOND;
/* A holder is looked at some time after its waiter, so a shorter hold is over by then. */
static const double VISIBLE_HOLD = 2 * MILLISECOND;

/* The kernel cannot tell a reply from news that was subscribed to. Names often can. */
static const char ASKS[] = " query ask fetch request reply response call rpc lookup answer ";
static const char LISTENS[] =
    " subscribe subscriber subscription subscriptions listen listener watch watcher feed follow "
    "follower tail notification notifications notify event events news updates consume consumer "
    "heartbeat monitor stream replica replication idle ";

/* A lock of the program's own making, which is named for the function that takes it. */
#define OWN_LOCK ON_LOCK "in "

/* All the waits for one target. */
struct loss {
    struct activity largest;
    double time, life, at_work, wakes, turns, serving;
    size_t threads;
    struct stack_sums stacks;
    struct place place;
};

typedef ARRAY(struct loss) loss_list;

static void list_losses(const struct scene *scene, loss_list *losses) {
    struct map positions = {0}, counted = {0};
    array_each (wait, &scene->waits) {
        const struct scene_thread *thread = &scene->threads.items[wait->thread];
        if (wait->awaited != AWAITED_ANSWER || !scene_is_about(scene, thread))
            continue;
        /* Each process has its own lock of a name, but they may all have one peer. */
        uint32_t owner = wait->state == STATE_LOCK ? (uint32_t)thread->row.task.pid
                         : wait->on                ? 0
                                                   : wait->state;
        struct loss *loss =
            map_item(&positions, losses, map_pair(wait->on, owner), (struct loss){*wait});
        loss->time += wait->time;
        stack_sums_add(&loss->stacks, wait->stack, wait->time);
        if (wait->time > loss->largest.time)
            loss->largest = *wait;
        loss->serving += thread_serves(thread) ? wait->time : 0;
        uint64_t pair = map_pair((uint32_t)(loss - losses->items), (uint32_t)wait->thread);
        if (map_get(&counted, pair))
            continue;
        map_set(&counted, pair, 1);
        loss->threads++;
        loss->life += thread->life;
        loss->at_work += thread->cpu + thread->held_up;
        loss->wakes += (double)MAX(thread->row.switches, 0);
        loss->turns += thread->turns;
    }
    map_free(&positions);
    map_free(&counted);
}

/* A lower bound, since the threads wake from other waits too. */
static double mean_wait(const struct loss *loss) {
    return loss->time / MAX(loss->wakes, (double)loss->threads);
}

static bool is_on(const struct scene *scene, const struct activity *wait, const char *kind) {
    return text_starts_with(model_text(scene->model, wait->on), kind);
}

static bool is_socket(const struct scene *scene, const struct activity *wait) {
    return is_on(scene, wait, "tcp") || is_on(scene, wait, "unix") || is_on(scene, wait, "udp");
}

enum verdict { HARMLESS, NOTE, PROBLEM };

/* Waiting is the whole job of a subscriber, of a reader of a child's log, and of a supervisor. */
static bool is_in_mid_task(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    bool serves = loss->serving > loss->time / 2;
    /* Twice a second is more often than heartbeats come. */
    bool repeats = loss->wakes >= 2 * scene->length / SECOND * (double)loss->threads;
    if (wait->state == STATE_WRITE || wait->state == STATE_CONNECT)
        return true;
    if (is_on(scene, wait, "thread ") || is_on(scene, wait, "child "))
        return serves && loss->turns >= 2;
    if (!is_socket(scene, wait) && !is_on(scene, wait, "pipe"))
        return serves || loss->threads > 1;
    if (place_has_word(scene->model, loss->place, 1, ASKS) &&
        !place_has_word(scene->model, loss->place, 3, LISTENS))
        return true;
    /* A subscriber's poll counts as a loop with turns, and a datagram may need no reply. */
    if (wait->state == STATE_POLL)
        return !is_on(scene, wait, "udp") && !is_on(scene, wait, "pipe") &&
               (scene->threads.items[wait->thread].has_clients ||
                (repeats && !place_has_word(scene->model, loss->place, 3, LISTENS)));
    return serves || (is_socket(scene, wait) && (repeats || loss->threads > 2) &&
                      !place_has_word(scene->model, loss->place, 3, LISTENS));
}

static enum verdict judge(const struct scene *scene, const struct loss *loss) {
    const struct activity *wait = &loss->largest;
    double load = loss->time / scene->length, share = loss->time / MAX(loss->at_work, 1);
    if (wait_is_for_lock(scene, wait) || wait->state == STATE_FILE_LOCK)
        return load >= PROBLEM_LOAD && share >= LOCK_SHARE ? PROBLEM : NOTE;
    if (is_on(scene, wait, "barrier") || is_on(scene, wait, "page fault"))
        return HARMLESS;
    bool is_file = wait->state == STATE_DISK || is_on(scene, wait, "file");
    if (!is_in_mid_task(scene, loss))
        return is_file ? NOTE : HARMLESS;
    /* While a loop is in a file's call, all of its clients wait, so half the load is enough. */
    if (is_file)
        return share >= PEER_SHARE &&
                       load >= PROBLEM_LOAD / (scene->threads.items[wait->thread].has_clients + 1)
                   ? PROBLEM
                   : NOTE;
    /* A write blocks only once a whole buffer is unread, so even short ones show a backlog. */
    bool is_slow = wait->state == STATE_WRITE ||
                   mean_wait(loss) >= (wait->state == STATE_POLL ? SLOW_REPLY_IN_LOOP : SLOW_REPLY);
    bool is_much = (load >= PROBLEM_LOAD && (loss->time >= PROBLEM_LOAD * loss->life ||
                                             mean_wait(loss) >= SLOW_REPLY_IN_POOL)) ||
                   (load >= PROBLEM_LOAD / 2 && mean_wait(loss) >= VERY_SLOW_REPLY);
    return is_slow && is_much && share >= PEER_SHARE ? PROBLEM : NOTE;
}

static bool leads_to_deadlock(const struct scene *scene, const struct chain *chain) {
    array_each (thread, &scene->threads)
        for (size_t i = 0; thread->is_deadlocked && i < chain->count; i++)
            if (scene_last_activity(scene, thread).on == chain->waits[i].on)
                return true;
    return false;
}

static const char *name_doing(const struct activity *end) {
    return end->awaited == AWAITED_CPU    ? "is busy on the CPU"
           : end->awaited == AWAITED_TIME ? "sleeps"
           : end->awaited == AWAITED_WORK ? "waits for something else"
                                          : "is blocked";
}

static struct place place_of_end(const struct scene *scene, const struct activity *end) {
    if (end->stack || end->awaited != AWAITED_CPU)
        return place_of_stack(scene->model, end->stack);
    struct task task = scene->threads.items[end->thread].row.task;
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, scene->model, TRACK_CPU, scene->range, task.pid, task.tid);
    return place_take(&sums, scene->model);
}

/* Where the lock was let go while others waited for it, as the probes saw. */
static struct place place_of_unlocks(const struct scene *scene, name_id lock) {
    struct tally tally = {0};
    struct stack_sums sums = {0};
    tally_update(&tally, scene->model,
                 &(struct tally_key){{.track = TRACK_MUTEX}, scene->range, .by_tags = true});
    array_each (row, &tally.rows) {
        name_id on = waits_cause(scene->model, &scene->keys, row->tags).on;
        if (on == lock || !waits_are_tagged(scene->model))
            stack_sums_add(&sums, row->stack, (double)row->value);
    }
    tally_free(&tally);
    return place_take(&sums, scene->model);
}

static struct evidence evidence_of_activity(const struct scene *scene,
                                            const struct activity *doing) {
    int32_t pid = scene->threads.items[doing->thread].row.task.pid;
    if (doing->awaited == AWAITED_CPU)
        return (struct evidence){"cpu", .pid = pid};
    return (struct evidence){"offcpu", NULL, waits_are_tagged(scene->model) ? TAG_STATE : NULL,
                             thread_state_name(doing->state), pid};
}

static void tell_holder(const struct scene *scene, const struct loss *loss,
                        const struct chain *chain, struct finding *finding) {
    const struct model *model = scene->model;
    struct place unlocks = place_of_unlocks(scene, finding->target);
    if (chain->has_end && (mean_wait(loss) >= VISIBLE_HOLD || !unlocks.line.function)) {
        struct place place = place_of_end(scene, &chain->end);
        finding->place = place.line.function ? place : finding->place;
        finding_say(finding, " Its holder %s%s.", name_doing(&chain->end),
                    place_clause(model, "in", place).text);
        /* The mutex profile ends at the unlock, and has nothing that the holder called before. */
        if (unlocks.line.function && unlocks.line.function == place.line.function)
            finding->evidence.type = "mutex";
        else if (place.line.function)
            finding->evidence = evidence_of_activity(scene, &chain->end);
    } else if (unlocks.line.function) {
        finding->place = unlocks;
        finding_say(finding, " It is mostly held%s.", place_clause(model, "by", unlocks).text);
        finding->evidence.type = "mutex";
    } else if (chain->missing_holder) {
        finding_say(finding, " Its holder, thread %d, has ended or is not watched.",
                    chain->missing_holder);
    } else {
        name_id title =
            tags_value(&model->tags, scene->threads.items[loss->largest.thread].row.tags,
                       names_find(&model->names, TAG_TITLE));
        finding_say(finding, " Its holder cannot be seen.");
        if (title)
            finding_say(finding, " A waiter's title is '%.80s'.", model_text(model, title));
    }
}

static void tell_other_end(const struct scene *scene, const struct chain *chain,
                           struct finding *finding) {
    const struct activity *end = &chain->end;
    const struct task *task = &scene->threads.items[end->thread].row.task;
    struct place place = place_of_end(scene, end);
    bool holds_file = chain->waits[chain->count - 1].state == STATE_FILE_LOCK;
    if (end->awaited == AWAITED_WORK && !holds_file)
        return;
    finding_say(finding, " %s (pid %d) %s: it %s%s.", model_text(scene->model, task->thread),
                task->pid, holds_file ? "holds it" : "sets the pace", name_doing(end),
                place_clause(scene->model, "in", place).text);
    if (end->awaited == AWAITED_CPU && !holds_file) {
        finding->kind = FINDING_CPU;
        finding->subject = task->thread;
        finding->evidence = (struct evidence){"cpu", .pid = task->pid};
        finding->place = place;
    }
}

static void tell_delayed_ack(const struct scene *scene, const struct loss *loss,
                             struct finding *finding) {
    double by_wakes = mean_wait(loss), by_turns = loss->time / MAX(loss->turns, 1);
    if (is_on(scene, &loss->largest, "tcp") && loss->largest.state != STATE_WRITE &&
        ((by_wakes >= DELAYED_ACK_FROM && by_wakes <= DELAYED_ACK_TO) ||
         (by_turns >= DELAYED_ACK_FROM && by_turns <= DELAYED_ACK_TO)))
        finding_say(finding, " Each takes about 40 ms, the mark of Nagle's algorithm and not of a "
                             "slow peer: set TCP_NODELAY, or send each message in one write.");
}

static void report(const struct scene *scene, const struct loss *loss, bool is_problem,
                   finding_list *found) {
    const struct model *model = scene->model;
    struct activity first = loss->largest;
    first.stack = loss->place.stack;
    struct chain chain = chain_follow(scene, first);
    if (leads_to_deadlock(scene, &chain))
        return;
    const struct activity *last = &chain.waits[chain.count - 1];
    bool has_tag = last->on && waits_are_tagged(model);
    struct finding finding = {
        wait_is_for_lock(scene, last) ? FINDING_LOCK : FINDING_WAIT,
        is_problem,
        .has_lock_waiters = wait_is_for_lock(scene, &first),
        .weight = loss->time / scene->length,
        .subject = last->on ?: last->state,
        .range = scene->range,
        .place = chain.count > 1 ? place_of_stack(model, last->stack) : loss->place,
        .target = last->on,
        .evidence = {"offcpu", NULL, has_tag ? TAG_ON : NULL, model_text(model, last->on)},
    };
    struct place waiter = loss->place;
    /* One queue may pass through several such locks, and nothing tells which belong together. */
    if (is_on(scene, last, OWN_LOCK))
        finding.subject = scene->threads.items[last->thread].row.task.process;
    if (chain.count > 1 || chain.has_end)
        waiter.caller = NAME_NONE;
    finding_say(&finding, "%s wait%s %.0f%% of the time %s%s.",
                scene_name_threads(scene, &scene->threads.items[first.thread], loss->threads).text,
                loss->threads > 1 ? "" : "s", 100 * loss->time / loss->life,
                wait_describe(scene, &first).text, place_clause(model, "in", waiter).text);
    if (chain.count > 1)
        finding_say(&finding, " %s waits %s%s.",
                    chain.count > 2                   ? "At the end of that chain, a thread"
                    : wait_is_for_lock(scene, &first) ? "Its holder"
                                                      : "The other end",
                    wait_describe(scene, last).text, place_clause(model, "in", finding.place).text);
    if (finding.kind == FINDING_LOCK)
        tell_holder(scene, loss, &chain, &finding);
    else if (chain.has_end)
        tell_other_end(scene, &chain, &finding);
    if (chain.count == 1 && finding.kind == FINDING_WAIT)
        tell_delayed_ack(scene, loss, &finding);
    finding.evidence.range = scene->range;
    finding_add_figure(&finding, "threads", (double)loss->threads);
    finding_add_figure(&finding, "share", loss->time / loss->life);
    finding_add_figure(&finding, "lost_ms", loss->time / MILLISECOND);
    finding_add_figure(&finding, "chain_length", (double)chain.count);
    array_push(found, finding);
}

void rule_waits(const struct scene *scene, finding_list *found) {
    loss_list losses = {0};
    list_losses(scene, &losses);
    array_each (loss, &losses) {
        if (loss->time < LEAST_LOAD * scene->length) {
            stack_sums_free(&loss->stacks);
            continue;
        }
        loss->place = place_take(&loss->stacks, scene->model);
        if (is_on(scene, &loss->largest, OWN_LOCK))
            loss->place = place_move(scene->model, loss->place,
                                     model_text(scene->model, loss->largest.on) + strlen(OWN_LOCK));
        enum verdict verdict = judge(scene, loss);
        if (verdict == PROBLEM || (verdict == NOTE && scene->wants_notes))
            report(scene, loss, verdict == PROBLEM, found);
    }
    array_free(&losses);
}
