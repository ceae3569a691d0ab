#include "probes/protocol/chain_copier.h"

enum {
    MAX_BLOCK_READS = 384, /* Half a millisecond. Each coroutine may take one. */
    MAX_TEXT_BYTES = 2048,
    MAX_LINES_BYTES = 64 * 1024,
    WORK_PER_CALL = 2,
    BYTES_AHEAD = 320, /* For the later fields of what is being read. */
};

#define LEAST(a, b) ((a) < (b) ? (a) : (b))

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

static void ask(struct chain_copier *copier, size_t piece, void *to, uint64_t from, size_t size) {
    copier->to[piece] = (struct iovec){to, size};
    copier->from[piece] = (struct iovec){(void *)(uintptr_t)from, size};
}

/* Reads what was asked for, and leaves in each `to` the length that it got. The kernel stops at
 * the first unreadable page, so the pieces after one take another call. */
static void gather(struct chain_copier *copier, size_t count) {
    for (size_t next = 0; next < count;) {
        long got = copier->read(copier->tid, copier->to + next, copier->from + next, count - next);
        size_t left = got > 0 ? (size_t)got : 0;
        copier->work += WORK_PER_CALL + count - next;
        while (next < count && left >= copier->to[next].iov_len)
            left -= copier->to[next++].iov_len;
        if (next < count)
            copier->to[next++].iov_len = left;
    }
}

static const uint8_t *find_fetched(const struct chain_copier *copier, uint64_t address) {
    for (unsigned i = 0; i < LEAST(copier->blocks_read, COPIER_BLOCKS); i++) {
        const struct copied_block *block = &copier->blocks[i];
        if (address - block->start < block->size)
            return block->bytes + (address - block->start);
    }
    return NULL;
}

static const uint8_t *fetch_block(struct chain_copier *copier, uint64_t start, uint64_t address) {
    if (copier->blocks_read >= MAX_BLOCK_READS)
        return NULL;
    struct copied_block *block = &copier->blocks[copier->blocks_read++ % COPIER_BLOCKS];
    ask(copier, 0, block->bytes, start, COPIER_BLOCK_BYTES);
    gather(copier, 1);
    block->start = start;
    block->size = copier->to[0].iov_len;
    return find_fetched(copier, address);
}

/* A frame's callers lie just below it, so one read gets many, and gets them at one moment. */
static bool fetch_word(struct chain_copier *copier, uint64_t address, uint64_t *word) {
    const uint8_t *bytes =
        address % sizeof *word || address < COPIER_BLOCK_BYTES
            ? NULL
            : find_fetched(copier, address)
                  ?: fetch_block(copier, address + BYTES_AHEAD - COPIER_BLOCK_BYTES, address)
                  ?: fetch_block(copier, address - address % COPIER_BLOCK_BYTES, address);
    *word = bytes ? word_at(bytes) : 0;
    return bytes;
}

static bool add_link(struct chain_copier *copier, enum chain_link_kind kind, uint64_t code,
                     uint64_t address) {
    uint32_t count = copier->chain.count;
    if (count >= CHAIN_MAX_LINKS)
        return false;
    copier->links[count] = (struct chain_link){code, address, 0, kind};
    copier->chain.count = count + 1;
    return true;
}

struct walk {
    uint64_t frame, record;
    uint64_t unused_start, unused_limit;
    /* Brent's way to find a cycle: an earlier frame, replaced after twice as many steps each time.
     */
    uint64_t landmark;
    uint32_t steps;
};

/* Adds the frames of one run, and its anchor. */
static bool walk_run(struct chain_copier *copier, struct walk *walk) {
    const struct chain_plan *plan = &copier->plan;
    for (;;) {
        uint64_t frame = walk->frame, code, instruction, marks;
        if (frame == walk->landmark ||
            !fetch_word(copier, frame + (plan->frame.mark & ~7u), &marks) ||
            !fetch_word(copier, frame + plan->frame.code, &code) ||
            !fetch_word(copier, frame + plan->frame.instruction, &instruction) ||
            !fetch_word(copier, frame + plan->frame.previous, &walk->frame))
            return false;
        bool is_end = ((const uint8_t *)&marks)[plan->frame.mark & 7] >= plan->frame.least_end;
        /* A frame is given up just before it is unlinked. */
        bool is_gone = frame >= walk->unused_start && frame < walk->unused_limit;
        if (is_gone && copier->chain.count)
            return false;
        if (!(walk->steps & (walk->steps + 1)))
            walk->landmark = frame;
        walk->steps++;
        if (!is_gone && (!is_end || plan->frame.end_has_code) &&
            !add_link(copier, LINK_FRAME, code & ~(uint64_t)plan->frame.code_tag_bits, instruction))
            return false;
        if (is_end)
            return add_link(copier, LINK_ANCHOR, 0, plan->run.has_records ? walk->record : frame);
    }
}

/* Moves on to the record of the run that has the next frame, which is false if none has. A library
 * of coroutines may add records that have no frames. */
static bool leave_record(struct chain_copier *copier, struct walk *walk) {
    uint64_t frame;
    return fetch_word(copier, walk->record + copier->plan.run.previous, &walk->record) &&
           fetch_word(copier, walk->record + copier->plan.run.frame, &frame) &&
           frame == walk->frame;
}

static enum chain_status walk_runs(struct chain_copier *copier, struct walk walk) {
    const struct chain_plan *plan = &copier->plan;
    copier->chain.count = 0;
    if (plan->run.has_records && !fetch_word(copier, walk.record + plan->run.frame, &walk.frame))
        return CHAIN_UNREAD;
    while (walk.frame)
        if (!walk_run(copier, &walk) || (plan->run.has_records && !leave_record(copier, &walk)))
            return copier->chain.count == CHAIN_MAX_LINKS || copier->blocks_read == MAX_BLOCK_READS
                       ? CHAIN_CUT
                       : CHAIN_UNREAD;
    return CHAIN_WHOLE;
}

void chain_walk(struct chain_copier *copier, uint64_t state, uint16_t id_offset, uint64_t id) {
    const struct chain_plan *plan = &copier->plan;
    struct walk walk = {0};
    uint64_t owner;
    copier->blocks_read = 0;
    copier->chain = (struct chain_header){0, CHAIN_UNREAD};
    if (!state || !fetch_word(copier, state + id_offset, &owner) || owner != id ||
        !fetch_word(copier, state + plan->thread.current, &walk.frame) ||
        !fetch_word(copier, state + plan->thread.unused, &walk.unused_start) ||
        !fetch_word(copier, state + plan->thread.unused + sizeof owner, &walk.unused_limit))
        return;
    walk.record = walk.frame;
    copier->chain.status = walk_runs(copier, walk);
    /* A run that is only beginning has a record, but what that says of its frame is left over. */
    if (copier->chain.status == CHAIN_UNREAD && plan->run.has_records &&
        fetch_word(copier, walk.record + plan->run.previous, &walk.record))
        copier->chain.status = walk_runs(copier, walk);
    if (copier->chain.status == CHAIN_UNREAD)
        copier->chain.count = 0;
}

struct extent {
    size_t start, end;
};

/* Where the contents lie in a part, going by a piece from its first byte. */
static struct extent extent_of(const struct chain_part_plan *part, const uint8_t *piece) {
    bool is_wide = part->narrow && !(piece[part->flags] & part->narrow);
    size_t start = is_wide ? part->wide_start : part->start;
    size_t width = is_wide ? (size_t)piece[part->flags] >> (part->width_shift & 7) & 7 : 1;
    return (struct extent){start, start + (uint32_t)word_at(piece + part->length) * width};
}

static uint64_t hash_part(const struct chain_part_plan *part, const struct iovec *copy) {
    const uint8_t *piece = copy->iov_base;
    struct extent extent = extent_of(part, piece);
    size_t at = extent.start, end = LEAST(extent.end, copy->iov_len);
    uint64_t hash = extent.end;
    for (; at + sizeof hash <= end; at += sizeof hash)
        hash = chain_mix(hash, word_at(piece + at));
    for (; at < end; at++)
        hash = chain_mix(hash, piece[at]);
    return hash;
}

/* An allocator puts a pointer, or nothing, where a freed object had its count of users. */
static bool is_live_code(const struct chain_plan *plan, const uint8_t *object) {
    uint64_t users = word_at(object + plan->code.users);
    return word_at(object + plan->code.type) == plan->code.type_address && (uint32_t)users &&
           !(uint16_t)(users >> 32);
}

static uint64_t hash_code(const struct chain_plan *plan, uint64_t address, const uint8_t *object) {
    uint64_t hash = address;
    for (uint64_t bits = plan->code.identity; bits; bits &= bits - 1)
        hash = chain_mix(hash, (uint32_t)word_at(object + 4 * (size_t)__builtin_ctzll(bits)));
    return hash | 1;
}

static uint64_t *readable_place(struct chain_copier *copier, uint64_t token) {
    return &copier->readable[(token >> 32) % COPIER_READABLE_PARTS];
}

/* The kernel takes a microsecond for each part, so a thread loads those of its own frames itself.
 * That cannot fault: the kernel has read this very part of this code object before, and has just
 * shown that the object is alive; and the thread's frame keeps it so. */
static bool load_part(struct chain_copier *copier, const struct known_code *code,
                      const struct chain_part_plan *part, uint64_t address, struct iovec *piece) {
    uint64_t token = chain_mix(code->hash, address) | 1;
    if (!copier->is_own_thread || *readable_place(copier, token) != token)
        return false;
    size_t room = COPIER_BLOCK_BYTES - address % COPIER_BLOCK_BYTES;
    *piece = (struct iovec){(void *)(uintptr_t)address, COPIER_PIECE_BYTES};
    return room >= COPIER_PIECE_BYTES ||
           (room >= part->start && room >= extent_of(part, piece->iov_base).end);
}

static void hash_parts(struct chain_copier *copier, size_t count) {
    const struct chain_part_plan *parts = copier->plan.parts;
    size_t pieces = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < CHAIN_PART_COUNT && copier->batch[i].hash; part++) {
            struct code_part *found = &copier->parts[i][part];
            found->address = word_at(copier->pieces[i] + parts[part].pointer);
            found->piece = &found->loaded;
            if (load_part(copier, &copier->batch[i], &parts[part], found->address, &found->loaded))
                continue;
            size_t place = 0; /* Functions of one file share its name. */
            while (place < pieces && (uintptr_t)copier->from[place].iov_base != found->address)
                place++;
            if (place == pieces)
                ask(copier, pieces++, copier->pieces[place], found->address, COPIER_PIECE_BYTES);
            found->piece = &copier->to[place];
        }
    gather(copier, pieces);
    for (size_t i = 0; i < count; i++) {
        uint64_t object = copier->batch[i].hash, hash = object;
        for (size_t part = 0; part < CHAIN_PART_COUNT && object; part++) {
            const struct code_part *found = &copier->parts[i][part];
            uint64_t token = chain_mix(object, found->address) | 1;
            if (found->piece->iov_len == COPIER_PIECE_BYTES)
                *readable_place(copier, token) = token;
            hash = chain_mix(hash, hash_part(&parts[part], found->piece)) | 1;
        }
        copier->batch[i].hash = hash;
    }
}

static void identify_batch(struct chain_copier *copier, size_t count) {
    const struct chain_plan *plan = &copier->plan;
    for (size_t i = 0; i < count; i++)
        ask(copier, i, copier->pieces[i], copier->batch[i].address, plan->code.instructions);
    gather(copier, count);
    for (size_t i = 0; i < count; i++) {
        struct known_code *code = &copier->batch[i];
        const uint8_t *object = copier->pieces[i];
        bool is_code =
            copier->to[i].iov_len == plan->code.instructions && is_live_code(plan, object);
        code->hash = is_code ? hash_code(plan, code->address, object) : 0;
        code->length = word_at(object + plan->code.length) * plan->code.instruction_bytes;
    }
    if (plan->code.needs_parts)
        hash_parts(copier, count);
}

static struct known_code *place_of(struct chain_copier *copier, uint64_t address) {
    return &copier->known[(chain_mix(0, address) >> 32) % COPIER_KNOWN_CODES];
}

/* A frame that has yet to start points just before its first instruction. */
static void identify_link(const struct chain_plan *plan, const struct known_code *code,
                          struct chain_link *link) {
    uint64_t offset = link->address - code->address - plan->code.instructions;
    bool is_within =
        offset + plan->code.instruction_bytes <= code->length + plan->code.instruction_bytes;
    link->code = is_within ? code->hash : 0;
    link->offset = (int32_t)offset;
}

static const struct known_code *find_code(struct chain_copier *copier, size_t batched,
                                          uint64_t address) {
    for (size_t i = 0; i < batched; i++)
        if (copier->batch[i].address == address)
            return &copier->batch[i];
    const struct known_code *known = place_of(copier, address);
    return known->address == address ? known : NULL;
}

void chain_identify(struct chain_copier *copier) {
    struct chain_link *links = copier->links;
    size_t count = copier->chain.count;
    for (size_t i = 0; count && i < COPIER_KNOWN_CODES; i++)
        copier->known[i].address = copier->known[i].hash = 0;
    for (size_t first = 0, next = 0; first < count;) {
        size_t batched = 0;
        for (; next < count && batched < COPIER_BATCH; next++)
            if (links[next].kind == LINK_FRAME && !find_code(copier, batched, links[next].code))
                copier->batch[batched++].address = links[next].code;
        identify_batch(copier, batched);
        for (; first < next; first++) {
            const struct known_code *code = find_code(copier, batched, links[first].code);
            if (links[first].kind == LINK_FRAME && code)
                identify_link(&copier->plan, code, &links[first]);
        }
        for (size_t i = 0; i < batched; i++)
            *place_of(copier, copier->batch[i].address) = copier->batch[i];
    }
}

static uint64_t code_address(const struct chain_plan *plan, const struct chain_link *link) {
    return link->address - (uint64_t)(int64_t)link->offset - plan->code.instructions;
}

size_t chain_measure_code(struct chain_copier *copier, const struct chain_link *link,
                          struct chain_code *code) {
    const struct chain_plan *plan = &copier->plan;
    ask(copier, 0, code->object, code_address(plan, link), plan->code.instructions);
    gather(copier, 1);
    for (size_t part = 0; part < CHAIN_PART_COUNT; part++)
        ask(copier, part, copier->pieces[part], word_at(code->object + plan->parts[part].pointer),
            plan->parts[part].start);
    gather(copier, CHAIN_PART_COUNT);
    size_t total = 0;
    for (size_t part = 0; part < CHAIN_PART_COUNT; part++) {
        size_t most = part == CHAIN_LINES ? MAX_LINES_BYTES : MAX_TEXT_BYTES;
        size_t size = extent_of(&plan->parts[part], copier->pieces[part]).end;
        total += code->part_bytes[part] = (uint32_t)LEAST(size, most);
    }
    return total;
}

bool chain_copy_parts(struct chain_copier *copier, const struct chain_link *link,
                      const struct chain_code *code, uint8_t *parts) {
    const struct chain_plan *plan = &copier->plan;
    for (size_t part = 0; part < CHAIN_PART_COUNT; parts += code->part_bytes[part++])
        ask(copier, part, parts, word_at(code->object + plan->parts[part].pointer),
            code->part_bytes[part]);
    gather(copier, CHAIN_PART_COUNT);
    for (size_t part = 0; part < CHAIN_PART_COUNT; part++)
        if (copier->to[part].iov_len != code->part_bytes[part])
            return false;
    copier->batch[0].address = code_address(plan, link);
    identify_batch(copier, 1);
    return copier->batch[0].hash == link->code;
}
