#include "probes/record/histograms.h"

#include "probes/record/area_index.h"

/* As rows run out, new ones are shared by all threads, and then by all names too. */
enum { OWN_ROWS = AREA_ROWS / 2, NAMED_ROWS = AREA_ROWS - 256 };

static uint64_t hash_of(union row_key key) {
    return key.word * UINT64_C(0x9e3779b97f4a7c15) >> 40;
}

/* NULL where it is missing and there are `limit` rows already. */
static struct area_row *intern_row(struct turn_area *area, union row_key key, unsigned limit) {
    unsigned fresh = 0;
    AREA_INDEX_SEARCH(place, area->row_index, hash_of(key)) {
        if (!*place && !fresh) {
            if (!(fresh = area_take_id(&area->row_count, 1, limit)))
                break;
            area->rows[fresh].key = key.word;
        }
        struct area_row *row = &area->rows[area_index_settle(place, fresh) % AREA_ROWS];
        if (row->key == key.word)
            return row;
    }
    return NULL;
}

__attribute__((noinline)) static void add_slowly(struct turn_area *area, union row_key key,
                                                 unsigned cell, uint64_t amount) {
    struct area_row *row = intern_row(area, key, OWN_ROWS);
    key.thread = AREA_THREADS;
    row = row ?: intern_row(area, key, NAMED_ROWS);
    if (!row && key.name) {
        area_note_limit(area, LIMIT_VALUES);
        key.name = 1 + AREA_SPAN_KEY;
    }
    row = row ?: intern_row(area, key, AREA_ROWS);
    if (row)
        atomic_fetch_add_explicit(&row->cells[cell], amount, memory_order_relaxed);
}

void histograms_add(struct turn_area *area, unsigned thread, unsigned name, int64_t nanoseconds) {
    unsigned bucket = turn_bucket_of(nanoseconds), decade = bucket / TURN_DECADE_BUCKETS;
    unsigned cell = bucket % TURN_DECADE_BUCKETS;
    uint64_t one = UINT64_C(1) << CELL_TOTAL_BITS;
    uint64_t total = (uint64_t)nanoseconds >> area_cell_shift(decade);
    uint64_t amount = one + (total < one ? total : one - 1);
    union row_key key = {.thread = thread % AREA_THREADS,
                         .name = name % AREA_TAGS,
                         .decade = decade & 15,
                         .is_used = true};
    /* A system call leaves the index out of the processor's cache, so turns remember their row. */
    struct area_row *row = name ? NULL : self.turns.last_row;
    if (!row || row->key != key.word) {
        row = &area->rows[area->row_index[hash_of(key) % LENGTH_OF(area->row_index)] % AREA_ROWS];
        if (!LIKELY(row->key == key.word)) {
            add_slowly(area, key, cell, amount);
            return;
        }
        if (!name)
            self.turns.last_row = row;
    }
    /* Only this thread writes its own rows, so the addition need not be one step. */
    amount += atomic_load_explicit(&row->cells[cell], memory_order_relaxed);
    atomic_store_explicit(&row->cells[cell], amount, memory_order_relaxed);
}
