#include "core/collect/offcpu/wait_tags.h"

#include "core/collect/offcpu/own_locks.h"
#include "core/collect/offcpu/poller.h"
#include "core/collect/offcpu/wait_words.h"
#include "core/collect/sink/thread_time.h"

/* A target that may change is reviewed each time that the wait's age has grown by half, or among
 * many threads ninefold, up to the longest pause. That grows with the threads, to keep reviews
 * under about 0.05% of a core. */
enum { MANY_THREADS = 128, AGES_AMONG_MANY = 8 };
#define MIN_REVIEW_PAUSE (5 * MILLISECOND)
#define MAX_REVIEW_PAUSE (2 * SECOND)
#define REVIEW_PAUSE_PER_THREAD (150 * MILLISECOND)
#define LASTING_WAIT (20 * MILLISECOND)

/* A busy loop is seen in its epoll at every poll. Once the budget is spent, one that was idle
 * within the last tick is taken to be so still, and its set is left unread. */
static void read_epoll(const struct process *process, const struct thread *thread,
                       struct wait_subject *subject) {
    struct budget *budget = &process->session->targets->for_epoll;
    const struct tagged_epoll *last = &thread->offcpu->wait.epoll;
    large_sets *large = &process->offcpu->large_sets;
    int64_t now = clock_now();
    if (epoll_sets_is_large(large, thread->files.tid, subject->id, now)) {
        subject->kind = SUBJECT_MANY;
    } else if (last->fd == subject->id && last->is_idle && now - last->read_at < TICK_INTERVAL &&
               !budget_allows(budget)) {
        subject->kind = SUBJECT_SAME_EPOLL;
    } else {
        int64_t began = budget_clock();
        if (!epoll_sets_read(large, thread->files.tid, subject->id, &subject->epoll_info))
            subject->kind = SUBJECT_MANY;
        budget_charge(budget, began);
    }
}

struct wait_subject *wait_tags_begin(const struct process *process, struct thread *thread,
                                     const struct blocked_call *call, enum thread_state state) {
    static struct wait_subject subject;
    wait_subject_read(process, thread, call, state, &subject);
    if (subject.kind == SUBJECT_EPOLL)
        read_epoll(process, thread, &subject);
    return &subject;
}

static void add_joined_thread(struct wait_words *words, const struct process *process,
                              int own_tid) {
    const struct thread *joined = thread_find(process, own_tid);
    struct buffer text = {0};
    buffer_format(&text, "thread%s%s", joined ? " " : "",
                  joined ? model_text(process->session->model, joined->name) : "");
    wait_words_add(words, RANK_ANSWER, text.items);
    words->may_change = true;
    array_free(&text);
}

static void add_subject(struct wait_words *words, struct process *process, struct thread *thread,
                        const struct wait_subject *subject, enum thread_state state) {
    struct lookup lookup = {process, thread->files.tid, &process->session->targets->for_waits,
                            .is_waited_on = subject->kind != SUBJECT_EPOLL};
    struct target target;
    struct descriptor_use use;
    switch (subject->kind) {
    case SUBJECT_DESCRIPTOR:
    case SUBJECT_SET:
    case SUBJECT_EPOLL:
        wait_words_add_members(words, &lookup, subject);
        break;
    case SUBJECT_MANY:
        wait_words_add(words, RANK_WORK, "many descriptors");
        words->has_socket = true;
        break;
    case SUBJECT_FILE_LOCK:
        use = wait_subject_use(subject, 0);
        target_of_file_lock(&lookup, &use, &target);
        wait_words_add(words, RANK_ANSWER, target.text);
        words->may_change = true;
        break;
    case SUBJECT_PATH:
        use = wait_subject_use(subject, 0);
        target_of_path(&lookup, &use, &target);
        wait_words_add(words, use.is_fifo && !use.is_writing ? RANK_WORK : RANK_ANSWER,
                       target.text);
        break;
    case SUBJECT_ADDRESS:
        wait_words_add(words, RANK_ANSWER,
                       target_of_address(&subject->address, subject->address_size, &target)
                           ? target.text
                           : "socket");
        break;
    case SUBJECT_CHILD:
        wait_words_add_children(words, process, thread, subject->id);
        break;
    case SUBJECT_THREAD:
        if (state == STATE_JOIN)
            add_joined_thread(words, process, subject->id);
        break;
    case SUBJECT_FIXED:
        wait_words_add(words, subject->is_for_work ? RANK_WORK : RANK_ANSWER, subject->fixed_text);
        break;
    case SUBJECT_NONE:
    case SUBJECT_SAME_EPOLL:
    case SUBJECT_TIME:
        break;
    }
    words->waiting_for = lookup.waiting_for;
}

static void add_own_lock(struct wait_words *words, const struct model *model, stack_id stack) {
    const char *function = own_locks_find(model, stack);
    struct buffer text = {0};
    if (function) {
        buffer_format(&text, "lock in %.*s", (int)strcspn(function, "("), function);
        wait_words_add(words, RANK_ANSWER, text.items);
    }
    array_free(&text);
}

/* NULL where nothing is known of the wait. */
static const char *awaited(enum subject_kind kind, const struct wait_words *words,
                           enum thread_state state) {
    enum wait_rank rank = words->rank;
    if (kind == SUBJECT_TIME)
        return AWAITS_TIME;
    if (rank == RANK_ANSWER || state == STATE_LOCK || state == STATE_BARRIER || state == STATE_DISK)
        return AWAITS_ANSWER;
    if (words->may_have_peer || (words->has_unread_socket && words->waiting_for))
        return NULL;
    return rank || kind == SUBJECT_THREAD || state == STATE_POLL || state == STATE_FUTEX ||
                   state == STATE_SIGNAL_WAIT
               ? AWAITS_WORK
               : NULL;
}

/* Most waits repeat, and interning their text is the larger part of tagging them. */
static tags_id intern(struct session *session, struct buffer *on, const char *awaits,
                      enum traffic traffic) {
    struct model *model = session->model;
    struct map *known = &session->poller->wait_tags;
    uint64_t key = map_mix(map_hash(buffer_text(on), on->count) + traffic) + (uintptr_t)awaits;
    tags_id tags = (tags_id)map_get(known, key);
    if (tags)
        return tags;
    tags = tags_union(&model->tags, on->count ? model_tag(model, TAG_ON, on->items) : TAGS_NONE,
                      awaits ? model_tag(model, TAG_AWAITS, awaits) : TAGS_NONE);
    if (traffic)
        tags = tags_union(&model->tags, tags, model_tag(model, TAG_TRAFFIC, traffic_name(traffic)));
    if (tags && known->count < TAGS_MAX_VALUES)
        map_set(known, key, tags);
    return tags;
}

static tags_id tags_of(struct process *process, struct thread *thread,
                       const struct wait_subject *subject, const struct observation *seen,
                       struct wait_words *words) {
    static struct buffer on;
    add_subject(words, process, thread, subject, seen->state);
    if (words->count && words->rank < RANK_ANSWER && !words->has_socket &&
        (seen->state == STATE_POLL || seen->state == STATE_SEMAPHORE))
        add_own_lock(words, process->session->model, seen->stack);
    on.count = 0;
    wait_words_join(words, &on);
    return intern(process->session, &on, awaited(subject->kind, words, seen->state),
                  words->traffic);
}

/* The tags are kept for up to a tick while the set is the same. */
static tags_id tags_of_epoll(struct process *process, struct thread *thread,
                             struct wait_subject *subject, const struct observation *seen,
                             struct wait_words *words) {
    struct tagged_epoll *last = &thread->offcpu->wait.epoll;
    const char *info = buffer_text(&subject->epoll_info);
    uint64_t hash = map_hash(info, subject->epoll_info.count) + seen->stack;
    int64_t now = clock_now();
    if (subject->kind == SUBJECT_SAME_EPOLL ||
        (hash == last->hash && now - last->read_at < TICK_INTERVAL))
        return last->tags;
    int64_t began = budget_clock();
    epoll_sets_add_members(thread->files.tid, info, subject);
    tags_id tags = tags_of(process, thread, subject, seen, words);
    *last = (struct tagged_epoll){
        .fd = subject->id,
        .hash = words->depends_on_traffic || words->waiting_for ? 0 : hash,
        .read_at = now,
        .tags = tags,
        .is_idle = words->is_serving && words->rank < RANK_ANSWER,
    };
    budget_charge(&process->session->targets->for_epoll, began);
    return tags;
}

static void plan_review(const struct process *process, struct tagged_wait *wait, bool may_change) {
    int64_t now = clock_now(), age = now - wait->began_at;
    int64_t threads = (int64_t)process->session->thread_count;
    int64_t longest = MAX(MAX_REVIEW_PAUSE, threads * REVIEW_PAUSE_PER_THREAD);
    int64_t pause = threads > MANY_THREADS && !wait->waiting_for
                        ? CLAMP(age * AGES_AMONG_MANY, TICK_INTERVAL, longest)
                        : CLAMP(age / 2, MIN_REVIEW_PAUSE, longest);
    wait->review_at = may_change || wait->waiting_for ? now + pause : 0;
}

static tags_id work_out(struct process *process, struct thread *thread,
                        struct wait_subject *subject, const struct observation *seen) {
    bool is_small_epoll = subject->kind == SUBJECT_EPOLL || subject->kind == SUBJECT_SAME_EPOLL;
    /* Another thread may change an epoll set under the one that waits on it. */
    struct wait_words words = {.may_change = subject->is_epoll};
    tags_id tags = is_small_epoll ? tags_of_epoll(process, thread, subject, seen, &words)
                                  : tags_of(process, thread, subject, seen, &words);
    thread->offcpu->wait.waiting_for = words.waiting_for;
    plan_review(process, &thread->offcpu->wait, words.may_change);
    return tags;
}

void wait_tags_finish(struct process *process, struct thread *thread,
                      const struct blocked_call *call, struct wait_subject *subject,
                      struct observation *seen) {
    struct tagged_wait *wait = &thread->offcpu->wait;
    wait->call = *call;
    wait->subject_hash = wait_subject_hash(subject);
    wait->began_at = clock_now();
    seen->tags = tags_union(&process->session->model->tags,
                            work_out(process, thread, subject, seen), seen->tags);
}

bool wait_tags_are_due(const struct thread *thread, int64_t now) {
    const struct tagged_wait *wait = &thread->offcpu->wait;
    return wait->review_at && wait->review_at <= now && !thread_may_be_running(thread) &&
           (!wait->waiting_for || budget_allows(wait->waiting_for));
}

static tags_id without_traffic(struct model *model, tags_id tags) {
    name_id key = names_find(&model->names, TAG_TRAFFIC);
    return tags_without(&model->tags, tags, &key, 1);
}

void wait_tags_review(struct process *process, struct thread *thread) {
    struct tagged_wait *wait = &thread->offcpu->wait;
    const struct observation *seen = &thread->account->seen;
    /* A wait that lasts is no busy loop's, so its set is read once whatever the budget. */
    if (wait->epoll.read_at < wait->began_at && clock_now() - wait->began_at >= LASTING_WAIT)
        wait->epoll.is_idle = false;
    struct wait_subject *subject = wait_tags_begin(process, thread, &wait->call, seen->state);
    wait->review_at = 0;
    /* Another thread may have closed a descriptor, and this one still waits on what it was. */
    if (wait_subject_hash(subject) != wait->subject_hash)
        return;
    struct model *model = process->session->model;
    thread_time_retag(thread, tags_union(&model->tags, without_traffic(model, seen->tags),
                                         work_out(process, thread, subject, seen)));
}
