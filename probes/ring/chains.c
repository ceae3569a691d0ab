#include "probes/ring/chains.h"

#include "probes/ring/ring.h"

#include <pthread.h>

enum {
    MAX_COPIERS = 64, /* One for each bit of `image.busy_copiers`. */
    SENT_CODE_PAIRS = 4096,
    NS_PER_WORK = 1000,
    /* Keys of sites get 1% of the time, with savings that last through a large program's imports.
     */
    KEY_BUDGET_DIVISOR = 100,
    KEY_SAVINGS_MS = 3000,
};

/* A copier is too large for a signal stack. Each is mapped when it is first needed. */
struct room {
    struct chain_copier copier;
    struct chain_code code;
    unsigned place;
};

SPARSE static struct room *rooms[MAX_COPIERS];
/* Tokens of the code objects that were sent, each in either place of one pair. */
SPARSE static _Atomic uint32_t sent_codes[SENT_CODE_PAIRS][2];
/* For the child of a fork, whose own ring has no plan until the collector has seen it. */
SPARSE static struct chain_plan inherited_plan;
static _Atomic uint32_t inherited_serial;
static _Atomic uint64_t last_key; /* As the interpreter keeps it. */

static long read_pieces(int tid, const struct iovec *to, const struct iovec *from, size_t count) {
    return kernel(SYS_process_vm_readv, tid, to, count, from, count, 0);
}

static struct room *take_room(void) {
    for (unsigned place = 0; place < MAX_COPIERS; place++) {
        uint64_t bit = UINT64_C(1) << place;
        if (atomic_fetch_or(&image.busy_copiers, bit) & bit)
            continue;
        struct room *room = rooms[place] = rooms[place] ?: kernel_allocate(sizeof *room);
        if (room)
            room->place = place;
        else
            image.busy_copiers &= ~bit;
        return room;
    }
    return NULL;
}

void chains_release(struct chain_copier *copier) {
    image.busy_copiers &= ~(UINT64_C(1) << ((struct room *)copier)->place);
}

/* glibc's pthread_getspecific checks the key, and only reads the thread's own table. */
static bool walk_by_key(struct chain_copier *copier, uint64_t pair) {
    void *state = (uint32_t)pair ? pthread_getspecific((pthread_key_t)(pair >> 32)) : NULL;
    chain_walk(copier, (uintptr_t)state, copier->plan.thread.id, (uintptr_t)pthread_self());
    return copier->chain.status != CHAIN_UNREAD;
}

/* The key changes where the interpreter is finalized and started again. */
static bool walk(struct chain_copier *copier) {
    uint64_t tried = last_key, pair = 0;
    if (walk_by_key(copier, tried))
        return true;
    state_read_memory(&pair, (const void *)copier->plan.key_address, sizeof pair);
    last_key = pair;
    return pair != tried && walk_by_key(copier, pair);
}

static bool has_plan(const struct ring_header *ring) {
    return ring && (ring->chains.serial || inherited_serial);
}

static struct chain_copier *walk_own_thread(struct ring_header *ring) {
    /* An ending thread frees its table of keys. */
    if (LIKELY(!has_plan(ring)) || self.stage == THREAD_ENDED)
        return NULL;
    struct room *room = take_room();
    if (!room)
        return NULL;
    struct chain_copier *copier = &room->copier;
    uint32_t serial = ring->chains.serial;
    if (serial && serial != inherited_serial) {
        cpu_copy(&inherited_plan, &ring->chains.plan, sizeof inherited_plan);
        inherited_serial = serial;
    }
    cpu_copy(&copier->plan, serial ? &ring->chains.plan : &inherited_plan, sizeof copier->plan);
    copier->read = read_pieces;
    copier->tid = self.tid ? self.tid : image.pid;
    copier->is_own_thread = true;
    copier->work = 0;
    if (walk(copier))
        return copier;
    chains_release(copier);
    return NULL;
}

static bool send_code(struct room *room, const struct chain_link *link) {
    size_t size = chain_measure_code(&room->copier, link, &room->code);
    struct ring_draft draft = ring_begin(&(struct event){EVENT_CODE}, sizeof room->code + size);
    if (!draft.event)
        return false;
    struct chain_code *sent = (struct chain_code *)(draft.event + 1);
    cpu_copy(sent, &room->code, sizeof *sent);
    bool is_copied = chain_copy_parts(&room->copier, link, &room->code, (uint8_t *)(sent + 1));
    draft.event->subject = is_copied ? link->code : 0;
    ring_commit(draft);
    return is_copied;
}

/* A code object is noted only once it is in the ring, so no other thread's stack can precede it. */
static void send_new_codes(struct room *room, const struct chain_orders *orders) {
    uint64_t round = chain_mix(chain_mix(image.generation, orders->serial), orders->round);
    for (size_t i = 0; i < room->copier.chain.count; i++) {
        const struct chain_link *link = &room->copier.links[i];
        _Atomic uint32_t *pair = sent_codes[(link->code >> 32) % SENT_CODE_PAIRS];
        uint32_t token = (uint32_t)(chain_mix(round, link->code) >> 32) | 1;
        if (link->code && pair[0] != token && pair[1] != token && send_code(room, link))
            pair[1] = atomic_exchange(&pair[0], token);
    }
}

struct chain_copier *chains_copy(void) {
    struct ring_header *ring = state_ring();
    struct chain_copier *copier = walk_own_thread(ring);
    self.chain_ns = 0;
    if (!copier)
        return NULL;
    chain_identify(copier);
    send_new_codes((struct room *)copier, &ring->chains);
    self.chain_ns = (uint32_t)copier->work * NS_PER_WORK;
    return copier;
}

bool chains_site_key(uint64_t *key) {
    static _Atomic int64_t paid_until;
    struct ring_header *ring = state_ring();
    *key = 0;
    if (LIKELY(!has_plan(ring)))
        return true;
    int64_t now = kernel_now(), paid = paid_until, earliest = now - KEY_SAVINGS_MS * MS;
    if (paid > now)
        return false;
    struct chain_copier *copier = walk_own_thread(ring);
    if (!copier)
        return true;
    for (size_t i = 0; i < copier->chain.count; i++)
        if (copier->links[i].kind == LINK_FRAME)
            *key = chain_mix(*key, copier->links[i].address);
    paid_until = (paid > earliest ? paid : earliest) +
                 (int64_t)copier->work * NS_PER_WORK * KEY_BUDGET_DIVISOR;
    chains_release(copier);
    return true;
}
