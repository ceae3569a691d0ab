#include "core/collect/sink/touched_pages.h"

#include "core/base/numbers.h"

#include <math.h>

enum {
    /* A lookup costs about 2 us. */
    LOOKUPS_PER_TICK = 16,
    OWED_LOOKUPS_PER_TICK = 256,
    /* A stack that has given back more than one part in this many churns. Its sampled pages then
       overstate what it holds, since a page that comes back unsampled looks as if it had stayed. */
    CHURN_DIVISOR = 8,
    /* So of its pages only those count that are found in place at this many ticks in a row. */
    TRIAL_TICKS = 8,
    /* Later growth is not credited to a stack that has been quiet for longer. Its unconfirmed
       faults were of another kind, such as copies after a fork. */
    CLAIM_TICKS = 8,
    /* A stack that holds nothing is forgotten after a minute, and with it that it churns. */
    MEMORY_TICKS = 240,
    /* Less unexplained growth than this is the ordinary drift of stacks and of the kernel's count.
     */
    LEAST_UNEXPLAINED = 1 << 20,
};

_Static_assert((int)TRIAL_TICKS >= TOUCHED_SETTLING_TICKS, "work stops after TRIAL_TICKS");

struct touch_site {
    struct sample shown; /* Its value is the credit that batches have been told of. */
    uint64_t key, sampled_tick;
    int64_t touched, present; /* By its samples: in all, and of those not found gone. */
    int64_t lasting;          /* Those that have passed their trial. */
    int64_t credit;
    size_t unpaired; /* While pages are merged: the position of one of its own, from 1. */
};

struct touched_page {
    uint64_t address;
    struct touch_site *site;
    int64_t bytes;
    unsigned age; /* In ticks, up to TRIAL_TICKS. */
};

void touched_pages_begin(struct touched_pages *touched, int64_t memory) {
    touched->has_begun = true;
    touched->memory = touched->lowest_memory = touched->old_memory = memory;
}

static struct touch_site *site_of(struct touched_pages *touched, struct sample sample) {
    uint32_t identity[] = {sample.stack, sample.tags, (uint32_t)sample.task.tid,
                           sample.task.thread};
    uint64_t key = map_hash(identity, sizeof identity);
    struct touch_site *site = map_get_pointer(&touched->sites_by_key, key);
    if (!site && touched->sites.count >= TOUCHED_MAX_SITES) {
        struct task task = {sample.task.pid, 0, sample.task.process, sample.task.process};
        sample = (struct sample){.task = task, .stack = STACK_OTHER};
        site = map_get_pointer(&touched->sites_by_key, key = 0);
    }
    if (site)
        return site;
    site = memory_zeroed(1, sizeof *site);
    site->shown = (struct sample){.task = sample.task, .stack = sample.stack, .tags = sample.tags};
    site->key = key;
    array_push(&touched->sites, site);
    map_set(&touched->sites_by_key, key, (uintptr_t)site);
    return site;
}

static void remove_page(struct touched_pages *touched, size_t index, bool was_given_back) {
    struct touched_page *page = &touched->pages.items[index];
    uint64_t address = page->address;
    page->site->present -= page->bytes;
    page->site->lasting -= page->age == TRIAL_TICKS ? page->bytes : 0;
    page->site->touched -= was_given_back ? 0 : page->bytes;
    *page = touched->pages.items[--touched->pages.count];
    map_set(&touched->page_positions, page->address, index + 1);
    map_remove(&touched->page_positions, address);
    touched->changed_tick = touched->tick;
}

static void merge_pairs(struct touched_pages *touched) {
    size_t kept = 0;
    map_clear(&touched->page_positions);
    int64_t total = 0;
    array_each (site, &touched->sites) {
        (*site)->unpaired = 0;
        total += (*site)->present;
    }
    int64_t heavy = 2 * total / (int64_t)touched->pages.count;
    array_each (page, &touched->pages) {
        struct touch_site *site = page->site;
        /* Heavy pages are left alone, so that none comes to stand for much of the total. */
        if (site->unpaired && page->bytes <= heavy) {
            struct touched_page *other = &touched->pages.items[site->unpaired - 1];
            site->lasting +=
                ((other->age == TRIAL_TICKS) - (page->age == TRIAL_TICKS)) * page->bytes;
            other->bytes += page->bytes;
            site->unpaired = 0;
        } else {
            touched->pages.items[kept++] = *page;
            map_set(&touched->page_positions, page->address, kept);
            site->unpaired = page->bytes <= heavy ? kept : site->unpaired;
        }
    }
    touched->pages.count = kept;
}

static void weigh(struct touched_pages *touched, struct touched_page *page, int64_t bytes) {
    page->bytes += bytes;
    page->site->touched += bytes;
    page->site->present += bytes;
    page->site->lasting += page->age == TRIAL_TICKS ? bytes : 0;
    page->site->sampled_tick = touched->changed_tick = touched->tick;
}

void touched_pages_add(struct touched_pages *touched, uint64_t address, struct sample sample) {
    uint64_t position = map_get(&touched->page_positions, address);
    /* A page that is read and then written faults twice. Where every fault is sampled that is
     * common, and no page can come back unseen, so it is no sign of churn. */
    if (position)
        remove_page(touched, position - 1, sample.count > 1);
    if (touched->pages.count >= TOUCHED_MAX_PAGES)
        merge_pairs(touched);
    array_push(&touched->pages, (struct touched_page){address, site_of(touched, sample)});
    map_set(&touched->page_positions, address, touched->pages.count);
    weigh(touched, &array_last(&touched->pages), sample.value);
    touched->weight = MAX(touched->weight, sample.count > 1 ? sample.value : 0);
}

void touched_pages_extend(struct touched_pages *touched, uint64_t address, int64_t bytes) {
    uint64_t position = map_get(&touched->page_positions, address);
    if (position)
        weigh(touched, &touched->pages.items[position - 1], bytes);
}

static bool churns(const struct touch_site *site) {
    return site->touched - site->present > site->touched / CHURN_DIVISOR;
}

/* Returns whether the page is still there. */
static bool look_up(struct touched_pages *touched, size_t index, struct page_lookup lookup) {
    enum page_state state = lookup.find(lookup.context, touched->pages.items[index].address);
    if (state != PAGE_HELD)
        remove_page(touched, index, state == PAGE_GONE);
    return state == PAGE_HELD;
}

static void look_up_young_pages(struct touched_pages *touched, struct page_lookup lookup) {
    for (size_t i = touched->pages.count; i--;) {
        struct touched_page *page = &touched->pages.items[i];
        bool is_due = page->age == 0 || churns(page->site);
        if (page->age == TRIAL_TICKS || (is_due && !look_up(touched, i, lookup)))
            continue;
        if (++page->age == TRIAL_TICKS)
            page->site->lasting += page->bytes;
    }
}

/* A few in turn, or many after the process has shrunk. */
static void look_up_some_pages(struct touched_pages *touched, struct page_lookup lookup) {
    size_t owed = MIN(touched->owed_lookups, OWED_LOOKUPS_PER_TICK);
    size_t wanted = MIN(MAX(owed, LOOKUPS_PER_TICK), touched->pages.count);
    touched->owed_lookups -= owed;
    for (; wanted && touched->pages.count; wanted--) {
        touched->cursor = MIN(touched->cursor, touched->pages.count) ?: touched->pages.count;
        look_up(touched, --touched->cursor, lookup);
    }
}

/* The most credible first: steady sites by the least claim, then the rest by the share kept. */
static int compare_claims(const void *left, const void *right) {
    const struct touch_site *a = *(void *const *)left, *b = *(void *const *)right;
    if (!churns(a) || !churns(b))
        return ORDER(churns(a), churns(b)) ?: ORDER(a->present - a->credit, b->present - b->credit);
    return ORDER((double)b->present / (double)b->touched, (double)a->present / (double)a->touched);
}

/* Credit stays until the pages go, even if older memory is freed meanwhile. Returns its sum. */
static int64_t credit_steady_sites(struct touched_pages *touched) {
    int64_t total = 0;
    array_each (site, &touched->sites)
        total += (*site)->credit = churns(*site) ? 0 : MIN((*site)->credit, (*site)->present);
    touched->old_memory = CLAMP(touched->memory - total, 0, touched->old_memory);
    array_sort(&touched->sites, compare_claims);
    array_each (item, &touched->sites) {
        struct touch_site *site = *item;
        if (churns(site) || touched->tick - site->sampled_tick > CLAIM_TICKS)
            continue;
        int64_t room = touched->memory - touched->old_memory - total;
        int64_t more = CLAMP(room, 0, site->present - site->credit);
        site->credit += more;
        total += more;
    }
    return total;
}

/* The growth that has lasted, so not a buffer that comes and goes. */
static int64_t settled_growth(const struct touched_pages *touched) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < TOUCHED_SETTLING_TICKS; i++)
        least = MIN(least, touched->recent_growth[i]);
    return least;
}

/* mremap moves pages without a fault, so a buffer that realloc grows seems to be given back. But
 * unlike a site that churns, it has touched no more than the process has gained. */
static struct touch_site *find_mover(const struct touched_pages *touched, int64_t spare) {
    struct touch_site *best = NULL;
    array_each (item, &touched->sites) {
        struct touch_site *site = *item;
        if (churns(site) && !site->credit && site->touched <= 2 * spare &&
            site->touched >= spare / 4 && (!best || site->touched > best->touched))
            best = site;
    }
    return best;
}

/* They share the growth that steady sites leave, beyond what chance explains. Returns the rest. */
static int64_t credit_churning_sites(struct touched_pages *touched, int64_t steady_total) {
    int64_t spare = settled_growth(touched) - steady_total;
    int64_t latest_spare = touched->memory - touched->lowest_memory - steady_total;
    for (struct touch_site *mover; spare > 0 && (mover = find_mover(touched, latest_spare));) {
        mover->credit = MIN(mover->touched, latest_spare);
        spare -= mover->credit;
        latest_spare -= mover->credit;
    }
    spare -=
        2 * touched->weight + rounded(2 * sqrt((double)touched->weight * (double)steady_total));
    array_each (site, &touched->sites)
        if (churns(*site) && !(*site)->credit)
            spare -= (*site)->credit = CLAMP(spare, 0, (*site)->lasting);
    return spare;
}

static void show(struct sample *shown, int64_t value, struct batch *batch) {
    struct sample change = *shown;
    change.track = TRACK_FAULTS_HELD;
    change.value = value - shown->value;
    shown->value = value;
    if (change.value)
        array_push(&batch->samples, change);
}

static bool show_or_forget(struct touched_pages *touched, struct touch_site *site,
                           struct batch *batch) {
    show(&site->shown, site->credit, batch);
    if (site->present || site->credit || touched->tick - site->sampled_tick < MEMORY_TICKS)
        return true;
    map_remove(&touched->sites_by_key, site->key);
    free(site);
    return false;
}

void touched_pages_tick(struct touched_pages *touched, int64_t memory, struct page_lookup lookup,
                        struct sample unexplained, struct batch *batch) {
    if (!touched->has_begun)
        touched_pages_begin(touched, memory);
    if (memory < touched->memory)
        touched->owed_lookups = touched->pages.count;
    if (memory != touched->memory || touched->owed_lookups)
        touched->changed_tick = touched->tick;
    touched->memory = memory;
    touched->lowest_memory = MIN(touched->lowest_memory, memory);
    touched->recent_growth[touched->tick % TOUCHED_SETTLING_TICKS] =
        memory - touched->lowest_memory;
    if (touched->tick - touched->changed_tick <= TRIAL_TICKS) {
        look_up_young_pages(touched, lookup);
        look_up_some_pages(touched, lookup);
        int64_t rest = credit_churning_sites(touched, credit_steady_sites(touched));
        array_keep(site, &touched->sites, show_or_forget(touched, *site, batch));
        if (!touched->unexplained.value)
            touched->unexplained = unexplained;
        show(&touched->unexplained, MAX(rest - LEAST_UNEXPLAINED, 0), batch);
        /* It halves in about ten seconds. */
        touched->weight -= touched->weight / 64;
    }
    touched->tick++;
}

void touched_pages_release(struct touched_pages *touched, struct batch *batch) {
    array_each (site, &touched->sites) {
        show(&(*site)->shown, 0, batch);
        free(*site);
    }
    show(&touched->unexplained, 0, batch);
    array_free(&touched->sites);
    array_free(&touched->pages);
    map_free(&touched->sites_by_key);
    map_free(&touched->page_positions);
    *touched = (struct touched_pages){0};
}
