#include "core/collect/sink/lock_names.h"

#include "core/collect/interpreter/interpreter.h"
#include "core/collect/sink/accounts.h"
#include "core/collect/sink/lock_sites.h"
#include "core/collect/state/code_updates.h"
#include "core/model/lock_targets.h"

#include <inttypes.h>

enum {
    MAX_KNOWN_LOCKS = 8192,
    /* Later locks from one place share a name, so that a lock for each connection does not bring a
     * name for each connection. */
    MAX_NUMBER = 32,
    /* Leaves room, in a pattern for --tag, for the rest of the name and for escapes. */
    MAX_SITE_BYTES = 120,
    RUST_WRITER_OFFSET = 4,
};

/* What is named by the waiter's stack alone is known by that stack and this bit. */
#define KEY_OF_STACK LOCK_WATCHED

/* What the probes' table has for an address. Without an entry, the id is the bare address. */
static struct known_lock look_up(const struct process *process, uint64_t address) {
    const struct ring_header *header = process->probes.header;
    const struct lock_entry *bucket =
        header ? header->locks.buckets[lock_bucket_of(address)] : NULL;
    uint64_t id = 0;
    size_t place = bucket ? lock_bucket_find(bucket, address, &id) : LOCK_BUCKET_ENTRIES;
    return place < LOCK_BUCKET_ENTRIES
               ? (struct known_lock){id & ~LOCK_WATCHED, bucket[place].origin}
               : (struct known_lock){address};
}

uint64_t lock_names_current_id(const struct process *process, uint64_t address) {
    return look_up(process, address & LOCK_ADDRESS_MASK).id;
}

static struct known_lock *find(const struct lock_names *names, uint64_t id) {
    uint64_t position = map_get(&names->positions, id);
    return position ? &names->locks.items[position - 1] : NULL;
}

static bool has_ended(const struct process *process, uint64_t id) {
    return !(id & KEY_OF_STACK) && lock_names_current_id(process, id) != id;
}

static void forget_ended(struct process *process) {
    struct lock_names *names = &process->account->locks;
    names->pruned_at = process->session->now;
    array_keep(lock, &names->locks, !has_ended(process, lock->id));
    map_clear(&names->positions);
    for (size_t i = 0; i < names->locks.count; i++)
        map_set(&names->positions, names->locks.items[i].id, i + 1);
}

/* Returns NULL past the limit. */
static struct known_lock *find_or_add(struct process *process, uint64_t id) {
    struct lock_names *names = &process->account->locks;
    struct known_lock *lock = find(names, id);
    if (!lock && names->locks.count >= MAX_KNOWN_LOCKS &&
        process->session->now - names->pruned_at > TICK_INTERVAL)
        forget_ended(process);
    if (lock || names->locks.count >= MAX_KNOWN_LOCKS)
        return lock;
    return map_item(&names->positions, &names->locks, id, (struct known_lock){id});
}

void lock_names_note_origin(struct process *process, uint64_t id, uint64_t origin,
                            stack_id first_waiter) {
    struct known_lock *lock = find_or_add(process, id & ~KEY_OF_STACK);
    if (lock && !lock->is_named)
        *lock = (struct known_lock){lock->id, origin, first_waiter};
}

/* The function that holds a return address; NULL where that is not known. */
static const char *caller_name(struct process *process, uint64_t return_address) {
    struct code_map *code = &process->code;
    const struct mapping *mapping =
        return_address ? code_map_find(code, return_address - 1, code_updates_epoch(process))
                       : NULL;
    if (!mapping || !mapping->binary)
        return NULL;
    frame_id frame =
        binary_address_info(code->binaries, mapping->binary, return_address - 1 - mapping->bias)
            .frame;
    const struct model *model = process->session->model;
    return frame ? model_text(model, frames_lines(&model->frames, frame)->function) : NULL;
}

/* How many locks the function had made, with this one. Past those that are logged, only a floor. */
static unsigned rank_of(struct process *process, uint64_t origin, const char *maker) {
    enum { FAR_BYTES = 1 << 16 };
    const struct ring_header *header = process->probes.header;
    uint64_t logged = (origin & ~LOCK_HAD_PERMITS) >> LOCK_ADDRESS_BITS,
             caller = origin & LOCK_ADDRESS_MASK;
    if (!header || !logged || logged > LOCK_LOG_ENTRIES)
        return LOCK_LOG_PER_CALLER + 1;
    unsigned rank = 1;
    for (size_t i = 0; i + 1 < logged; i++) {
        uint64_t earlier = header->locks.log[i];
        rank +=
            earlier - caller + FAR_BYTES < 2 * FAR_BYTES && caller_name(process, earlier) == maker;
    }
    return rank;
}

/* Adds the first number from `wanted` on that no lock of this name has had. The first has none. */
static void add_number(struct lock_names *names, unsigned wanted, struct buffer *name) {
    uint64_t key = map_hash(name->items, name->count), used = map_get(&names->numbers_used, key);
    unsigned number = wanted;
    while (number <= MAX_NUMBER && (used >> number & 1))
        number++;
    if (number > MAX_NUMBER || (!used && names->numbers_used.count >= MAX_KNOWN_LOCKS)) {
        buffer_format(name, " #%d+", MAX_NUMBER + 1);
        return;
    }
    map_set(&names->numbers_used, key, used | UINT64_C(1) << number);
    if (number > 1)
        buffer_format(name, " #%u", number);
}

static void cut_long_site(struct buffer *name) {
    if (name->count <= MAX_SITE_BYTES)
        return;
    name->count = MAX_SITE_BYTES;
    while ((name->items[name->count] & 0xc0) == 0x80)
        name->count--;
    buffer_add_text(name, "...");
}

static bool is_lock(enum lock_kind kind) {
    return kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_OWNERLESS ||
           kind == LOCK_INTERPRETER;
}

static bool describe_waiter(const struct process *process, enum lock_kind kind, stack_id stack,
                            struct buffer *name) {
    buffer_add_text(name, is_lock(kind) ? "taken " : "awaited ");
    bool is_known = lock_sites_describe(process->session->model, stack, name);
    name->count = is_known ? name->count : 0;
    cut_long_site(name);
    return is_known;
}

/* Returns false where nothing but its address is known yet. */
static bool describe(struct process *process, const struct known_lock *lock, enum lock_kind kind,
                     stack_id stack, struct buffer *name) {
    if (kind == LOCK_INTERPRETER) {
        buffer_add_text(name, interpreter_of(process)->kind->threading->lock_name);
        return true;
    }
    if (code_map_name_variable(&process->code, lock->id & LOCK_ADDRESS_MASK, name))
        return true;
    const char *maker = caller_name(process, lock->origin & LOCK_ADDRESS_MASK);
    unsigned number = 1;
    if (maker && !lock_sites_is_plumbing(maker)) {
        buffer_format(name, "made in %s", maker);
        cut_long_site(name);
        number = rank_of(process, lock->origin, maker);
    } else if (!describe_waiter(process, kind, lock->first_waiter ?: stack, name)) {
        buffer_format(name, "0x%" PRIx64, lock->id & LOCK_ADDRESS_MASK);
        return false;
    }
    add_number(&process->account->locks, number, name);
    return true;
}

/* Frees the text. */
static struct lock_name intern(struct session *session, enum lock_kind kind, struct buffer *text) {
    struct model *model = session->model;
    const char *word = is_lock(kind)            ? ON_LOCK
                       : kind == LOCK_SEMAPHORE ? ON_SEMAPHORE
                       : kind == LOCK_BARRIER   ? ON_BARRIER
                                                : ON_FUTEX;
    struct lock_name name = {session_name(session, buffer_text(text)), .is_lock = is_lock(kind)};
    name.stack = model_named_stack(model, model_text(model, name.name));
    text->count = 0;
    buffer_format(text, "%s%s", word, model_text(model, name.name));
    name.on = model_tag(model, TAG_ON, text->items);
    array_free(text);
    return name;
}

static struct lock_name name_past_limit(struct session *session, enum lock_kind kind) {
    struct buffer text = {0};
    buffer_add_text(&text, model_text(session->model, NAME_OTHER));
    return intern(session, kind, &text);
}

/* A lock that was first seen from outside had no serial number then. */
static void inherit_name(struct process *process, struct known_lock *lock) {
    struct known_lock *unnumbered = find(&process->account->locks, lock->id & LOCK_ADDRESS_MASK);
    if (!unnumbered || !unnumbered->is_named || unnumbered->origin != lock->origin ||
        (unnumbered->writers_id && has_ended(process, unnumbered->writers_id)))
        return;
    lock->name = unnumbered->name;
    lock->is_named = true;
    unnumbered->is_named = false;
}

static struct lock_name name_by_id(struct process *process, enum lock_kind kind, uint64_t id,
                                   stack_id stack) {
    struct known_lock *lock = find_or_add(process, id);
    if (!lock)
        return name_past_limit(process->session, kind);
    if (lock->is_named && id > LOCK_ADDRESS_MASK)
        return lock->name;
    /* Without a serial number, only another origin shows that this is a later lock. */
    struct known_lock current = look_up(process, id & LOCK_ADDRESS_MASK);
    if (current.id == id && current.origin && current.origin != lock->origin)
        *lock = (struct known_lock){id, current.origin, lock->first_waiter};
    if (!lock->is_named)
        inherit_name(process, lock);
    if (!lock->is_named) {
        struct buffer text = {0};
        lock->is_named = describe(process, lock, kind, stack, &text);
        lock->name = intern(process->session, kind, &text);
        lock->name.had_permits = lock->origin & LOCK_HAD_PERMITS;
    }
    return lock->name;
}

/* Readers and writers wait on two words of one lock, and each word has an id of its own. The lock
 * goes by the readers', and until that has a serial number the writers' shows when it ends. */
static struct lock_name name_for_writer(struct process *process, uint64_t id, stack_id stack) {
    struct known_lock *writers = find_or_add(process, id);
    if (writers && writers->is_named && id > LOCK_ADDRESS_MASK)
        return writers->name;
    stack_id first_waiter = writers ? writers->first_waiter : STACK_EMPTY;
    uint64_t address = (id & LOCK_ADDRESS_MASK) - RUST_WRITER_OFFSET;
    uint64_t readers_id = lock_names_current_id(process, address);
    struct known_lock *lock = readers_id == address ? find_or_add(process, address) : NULL;
    if (lock && lock->writers_id != id)
        *lock = (struct known_lock){address, .first_waiter = first_waiter, .writers_id = id};
    struct lock_name name = name_by_id(process, LOCK_OWNERLESS, readers_id, stack);
    if ((writers = find(&process->account->locks, id)))
        *writers = (struct known_lock){id, .name = name, .is_named = true};
    return name;
}

/* Such a futex is often a thread's own, and used for every wait, so its address says nothing. */
static struct lock_name name_by_stack(struct process *process, enum lock_kind kind,
                                      stack_id stack) {
    struct known_lock *site = find_or_add(process, KEY_OF_STACK | stack);
    if (!site)
        return name_past_limit(process->session, kind);
    struct buffer text = {0};
    if (!site->is_named && describe_waiter(process, kind, stack, &text))
        site->name = intern(process->session, kind, &text);
    site->is_named = true;
    array_free(&text);
    return site->name;
}

static bool is_variable(struct process *process, uint64_t address) {
    struct buffer name = {0};
    bool is_found = code_map_name_variable(&process->code, address, &name);
    array_free(&name);
    return is_found;
}

/* Newer Pythons make a semaphore for each wait, so here too the address says nothing. */
static struct lock_name name_interpreted(struct session *session, struct interpreter_wait wait) {
    if (wait.state != STATE_LOCK)
        return (struct lock_name){.state = wait.state};
    struct buffer text = {0};
    buffer_format(&text, "taken in %s", model_text(session->model, wait.taker));
    cut_long_site(&text);
    return intern(session, LOCK_OWNERLESS, &text);
}

struct lock_name lock_names_get(struct process *process, enum lock_kind kind, uint64_t id,
                                stack_id stack) {
    id &= ~KEY_OF_STACK;
    uint64_t address = id & LOCK_ADDRESS_MASK;
    const struct interpreter_lock *global = &process->interpreter->threading.lock;
    if (interpreter_lock_has(global, address))
        return name_by_id(process, LOCK_INTERPRETER, global->start, stack);
    if (kind == LOCK_SEMAPHORE && interpreter_of(process)) {
        struct interpreter_wait wait = interpreter_of(process)->kind->threading->explain_semaphore(
            process->session->model, stack);
        if (wait.state)
            return name_interpreted(process->session, wait);
    }
    if (kind != LOCK_FUTEX && kind != LOCK_OWNERLESS)
        return name_by_id(process, kind, id, stack);
    switch (lock_sites_futex_use(process->session->model, stack)) {
    case FUTEX_USE_CONDITION:
        return (struct lock_name){0};
    case FUTEX_USE_LOCK:
        return name_by_id(process, LOCK_OWNERLESS, id, stack);
    case FUTEX_USE_WRITER:
        return name_for_writer(process, id, stack);
    case FUTEX_USE_PARKING:
        return name_by_stack(process, LOCK_OWNERLESS, stack);
    default:
        return kind == LOCK_OWNERLESS || is_variable(process, address)
                   ? name_by_id(process, kind, id, stack)
                   : name_by_stack(process, kind, stack);
    }
}

void lock_names_free(struct lock_names *names) {
    array_free(&names->locks);
    map_free(&names->positions);
    map_free(&names->numbers_used);
}
