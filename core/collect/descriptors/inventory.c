#include "core/collect/descriptors/inventory.h"

#include "core/collect/descriptors/listing.h"
#include "core/collect/descriptors/stamps.h"
#include "core/collect/targets/fd_files.h"

/* Changes and reviews each get 0.1% of a core, which all processes share equally. */
enum { BUDGET_DIVISOR = 1000, LOOKS_PER_CLOCK_READ = 16 };
/* Those that wait for a table of sockets all wait together, and must not hold up new ones. */
enum { MAX_VAIN_RETRIES = 8 };

/* A process earns this for each descriptor beyond the most that it has had. So a first look, and a
 * leak, are paid for once and without delay, and a storm earns nothing. */
#define GRANT_PER_DESCRIPTOR (30 * INT64_C(1000))
/* Beyond this, looks have dumped a table of sockets, which comes out of a budget of its own. */
#define MAX_CHARGE_FOR_LOOKS (LOOKS_PER_CLOCK_READ * GRANT_PER_DESCRIPTOR / 2)
#define MAX_SAVINGS (5 * MILLISECOND)
/* The rings are not read meanwhile. */
#define MAX_PER_TICK (50 * MILLISECOND)
/* Peers, and other programs, change states, paths and limits while the process sleeps. */
#define IDLE_PAUSE SECOND

static int64_t cpu_time(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static bool may_spend(const struct process *process, int64_t budget) {
    return budget > 0 && process->session->descriptors->spent_in_tick < MAX_PER_TICK;
}

static void charge(const struct process *process, int64_t *budget, int64_t *since, int64_t most) {
    int64_t now = cpu_time();
    *budget -= MIN(now - *since, most);
    process->session->descriptors->spent_in_tick += now - *since;
    *since = now;
}

static void earn(struct process *process) {
    struct session *session = process->session;
    struct descriptors_process *own = process->descriptors;
    int64_t elapsed = MIN(session->now - own->updated_at, SECOND);
    int64_t share = elapsed / BUDGET_DIVISOR / (int64_t)session->processes.count;
    own->updated_at = session->now;
    own->for_changes =
        MIN(own->for_changes + share, MAX_SAVINGS + own->most * GRANT_PER_DESCRIPTOR);
    own->for_reviews = MIN(own->for_reviews + share, MAX_SAVINGS);
    if (session->descriptors->tick_began != session->now) {
        session->descriptors->tick_began = session->now;
        session->descriptors->spent_in_tick = 0;
    }
}

static void grant(struct descriptors_process *own, int64_t count) {
    own->for_changes += MAX(count - own->most, 0) * GRANT_PER_DESCRIPTOR;
    own->most = MAX(own->most, count);
}

static int compare_numbers(const void *left, const void *right) {
    return ORDER(*(const int *)left, *(const int *)right);
}

static void apply_listing(struct process *process, const fd_numbers *numbers) {
    struct open_set *open = &process->descriptors->open;
    for (size_t i = open->all.count; i--;) {
        int fd = open->all.items[i].fd;
        if (!numbers->count ||
            !bsearch(&fd, numbers->items, numbers->count, sizeof fd, compare_numbers))
            open_set_remove(open, process->session, fd);
    }
    array_each (fd, numbers) {
        stamps_read(process, *fd);
        if (!open_set_find(open, *fd) && !stamps_is_of_probes(process, *fd))
            open_set_add(open, process->session, *fd, (struct opener){thread_task(process, NULL)});
    }
}

static void list(struct process *process, pid_t task) {
    struct descriptors_process *own = process->descriptors;
    fd_numbers numbers = {0};
    int64_t since = cpu_time();
    own->is_hidden = !listing_read(task, &numbers);
    if (!own->is_hidden) {
        apply_listing(process, &numbers);
        own->needs_listing = false;
    }
    array_free(&numbers);
    charge(process, &own->for_changes, &since, INT64_MAX);
}

/* A file's path changes when it is renamed or deleted, so that alone does not say it is another. */
static uint64_t inode_of(pid_t task, const struct descriptor *descriptor,
                         const struct target *target, uint64_t hash) {
    if (target->inode || target->kind != TARGET_FILE)
        return target->inode ?: target->kind == TARGET_EVENT ? hash : target->kind;
    if (hash == descriptor->target_hash)
        return descriptor->inode;
    struct buffer info = {0};
    int64_t inode =
        fd_read_info(task, descriptor->fd, &info) ? fd_info_number(info.items, "\nino:") : 0;
    array_free(&info);
    return (uint64_t)inode ?: UINT64_MAX; /* Before Linux 5.14 all files look the same. */
}

static tags_id tags_of(struct process *process, struct descriptor *descriptor,
                       const struct target *target) {
    struct session *session = process->session;
    descriptor->title = descriptor->title ?: titles_tag(process, TAGS_NONE);
    return tags_union(&session->model->tags, descriptor->title,
                      target_names_tag(&session->descriptors->names, session->model, target));
}

/* Checks that it is still the descriptor that its opener made, which a call that goes round libc
 * may have replaced. */
static struct opener review_opener(struct process *process, pid_t task,
                                   struct descriptor *descriptor, const struct target *target) {
    struct opener nobody = {thread_task(process, NULL)};
    bool crossed_exec = descriptor->crossed_exec;
    descriptor->crossed_exec = false;
    if (!descriptor->opener.stack)
        return descriptor->awaits_site ? stamps_opener(process, descriptor->fd) : nobody;
    descriptor->awaits_site = false;
    uint64_t hash = map_hash(target->text, strlen(target->text));
    uint64_t inode = inode_of(task, descriptor, target, hash);
    bool is_same = descriptor->inode ? inode == descriptor->inode
                                     : !crossed_exec || process_has_live_ring(process);
    descriptor->inode = inode;
    descriptor->target_hash = hash;
    return is_same ? descriptor->opener : nobody;
}

/* The stamp is read on both sides, so that a target never goes with another open's stack. */
static void look_at(struct process *process, pid_t task, int fd) {
    struct session *session = process->session;
    struct descriptors_process *own = process->descriptors;
    struct target target;
    stamps_read(process, fd);
    bool is_seen = target_of_descriptor(process, fd, &target);
    struct descriptor *descriptor = stamps_read(process, fd) ? NULL : open_set_find(&own->open, fd);
    if (!descriptor)
        return;
    own->needs_listing |= !is_seen;
    open_set_mark(&own->open, descriptor, is_seen && target.is_pending);
    if (is_seen)
        open_set_change(session, descriptor, review_opener(process, task, descriptor, &target),
                        tags_of(process, descriptor, &target));
}

/* Goes once round the open set at most, from where it stopped the last time. */
static void look_round(struct process *process, pid_t task, bool is_review) {
    struct descriptors_process *own = process->descriptors;
    size_t *next = is_review ? &own->next_review : &own->next_look, looks = 0, vain_retries = 0;
    int64_t *budget = is_review ? &own->for_reviews : &own->for_changes;
    if (!may_spend(process, *budget) || !(is_review || own->open.needing_look))
        return;
    int64_t since = cpu_time();
    for (size_t left = own->open.all.count;
         left && own->open.all.count && may_spend(process, *budget); left--) {
        if (!is_review && !own->open.needing_look)
            break;
        /* Downwards, since the last one takes the place of one that is removed. */
        *next = (*next && *next <= own->open.all.count ? *next : own->open.all.count) - 1;
        const struct descriptor *descriptor = &own->open.all.items[*next];
        bool is_retry = descriptor->tags && !descriptor->crossed_exec;
        if (!is_review &&
            (!descriptor->needs_look || (is_retry && vain_retries >= MAX_VAIN_RETRIES)))
            continue;
        size_t needing_look = own->open.needing_look;
        look_at(process, task, descriptor->fd);
        vain_retries += is_retry && own->open.needing_look == needing_look;
        if (++looks % LOOKS_PER_CLOCK_READ == 0)
            charge(process, budget, &since, MAX_CHARGE_FOR_LOOKS);
    }
    charge(process, budget, &since, MAX_CHARGE_FOR_LOOKS);
}

static void take_stock(struct process *process, pid_t task, bool has_run, bool is_due) {
    struct descriptors_process *own = process->descriptors;
    bool is_first = !own->limit_read_at;
    if (has_run) {
        own->count = listing_count(task);
        own->needs_listing |= own->count != (int64_t)own->open.all.count;
        grant(own, own->count);
    }
    if (own->needs_listing && (is_first || may_spend(process, own->for_changes)))
        list(process, task);
    grant(own, (int64_t)own->open.all.count);
    if (is_first || (is_due && has_run) || ((is_due || has_run) && own->for_reviews > 0)) {
        int64_t since = cpu_time();
        own->limit = listing_limit(task) ?: own->limit;
        own->limit_read_at = process->session->now;
        charge(process, &own->for_reviews, &since, INT64_MAX);
    }
    if (own->is_hidden)
        return;
    if (!is_first && (has_run || is_due))
        look_round(process, task, true);
    /* What the review has found closed should not be shown for another tick. */
    if (own->needs_listing && may_spend(process, own->for_changes))
        list(process, task);
    look_round(process, task, false);
}

void inventory_update(struct process *process) {
    struct descriptors_process *own = process->descriptors;
    const struct thread *thread = thread_any_live(process);
    bool has_run = !own->updated_at || own->cpu_clock != process->account->cpu_clock ||
                   process->probes.is_exiting || process->has_ended;
    own->cpu_clock = process->account->cpu_clock;
    earn(process);
    if (has_run) {
        stamps_refill(process);
        stamps_read_all(process);
    }
    if (process->has_ended || !thread || !process->proc_pid)
        return;
    take_stock(process, thread->files.tid, has_run,
               process->session->now - own->limit_read_at >= IDLE_PAUSE);
    open_set_count_unlisted(&own->open, process,
                            own->needs_listing ? MAX(own->count - (int64_t)own->open.all.count, 0)
                                               : 0);
}

void inventory_add_readings(struct process *process) {
    const struct descriptors_process *own = process->descriptors;
    bool is_counted = own->count > 0 && !process->has_ended;
    sink_count(process, SERIES_FDS,
               is_counted ? own->count : (int64_t)own->open.all.count + own->open.unlisted);
    sink_count(process, SERIES_FD_LIMIT, own->limit);
}

void inventory_before_exec(struct process *process) {
    struct descriptors_process *own = process->descriptors;
    stamps_read_all(process);
    array_free(&own->stamps);
    array_each (descriptor, &own->open.all) {
        descriptor->crossed_exec = true;
        descriptor->awaits_site = false;
        open_set_mark(&own->open, descriptor, true);
    }
    own->needs_listing = true;
    own->most = 0;
}

int64_t inventory_spent_in_tick(const struct session *session) {
    return session->descriptors->tick_began == session->now ? session->descriptors->spent_in_tick
                                                            : 0;
}

bool inventory_knows_any_stack(const struct process *process) {
    array_each (descriptor, &process->descriptors->open.all)
        if (descriptor->opener.stack && descriptor->tags)
            return true;
    return false;
}

void inventory_free_process(struct process *process) {
    open_set_release(&process->descriptors->open, process);
    array_free(&process->descriptors->stamps);
}

void inventory_free(struct descriptors *descriptors) {
    sites_free(&descriptors->sites);
    target_names_free(&descriptors->names);
}
