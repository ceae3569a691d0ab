/* The public calls for gauges, counters and pauses. Their values lie in the ring's header. */
#include "probes/api/api.h"

struct proftop_meter {
    struct ring_meter own; /* Kept here too, for a ring that comes later. */
};

SPARSE static struct proftop_meter meters[RING_MAX_METERS];
static _Atomic uint32_t meter_count;

/* The low bits count the pauses under way; the rest are the low bits of the first one's start time.
 * They share a word so that a pause that ends cannot read the start of a later one. */
enum { DEPTH_BITS = 16, DEPTH_MASK = (1 << DEPTH_BITS) - 1 };
static _Atomic uint64_t pause_state;

static void publish(uint32_t index) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return;
    const struct ring_meter *own = &meters[index].own;
    memcpy(ring->meters[index].name, own->name, sizeof own->name);
    ring->meters[index].is_counter = own->is_counter;
    ring->meters[index].value = own->value;
    ring->meter_count = index + 1;
}

void api_announce_meters(void) {
    for (uint32_t i = 0; i < meter_count; i++)
        publish(i);
}

static enum proftop_status find_meter(const char *name, bool is_counter,
                                      struct proftop_meter **meter) {
    if (meter)
        *meter = NULL;
    if (!meter || !api_name_is_valid(name))
        return PROFTOP_INVALID;
    api_lock();
    uint32_t index = 0;
    while (index < meter_count && strcmp(meters[index].own.name, name) != 0)
        index++;
    if (index == RING_MAX_METERS)
        return api_unlock(PROFTOP_FULL);
    if (index == meter_count) {
        memcpy(meters[index].own.name, name, strlen(name));
        meters[index].own.is_counter = is_counter;
        publish(meter_count++);
    }
    if (meters[index].own.is_counter != is_counter)
        return api_unlock(PROFTOP_EXISTS);
    *meter = &meters[index];
    return api_unlock(PROFTOP_OK);
}

enum proftop_status proftop_gauge(const char *name, struct proftop_meter **gauge) {
    return find_meter(name, false, gauge);
}

enum proftop_status proftop_counter(const char *name, struct proftop_meter **counter) {
    return find_meter(name, true, counter);
}

void proftop_gauge_set(struct proftop_meter *gauge, double value) {
    struct ring_header *ring = state_ring();
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (!gauge || gauge->own.is_counter)
        return;
    atomic_store_explicit(&gauge->own.value, bits, memory_order_relaxed);
    if (ring)
        atomic_store_explicit(&ring->meters[gauge - meters].value, bits, memory_order_relaxed);
}

/* Only a counter's rate is shown, so what was counted without a ring is of no use. */
void proftop_counter_add(struct proftop_meter *counter, uint64_t amount) {
    struct ring_header *ring = state_ring();
    if (ring && counter && counter->own.is_counter)
        atomic_fetch_add_explicit(&ring->meters[counter - meters].value, amount,
                                  memory_order_relaxed);
}

void proftop_pause_begin(void) {
    struct ring_header *ring = state_ring();
    uint64_t old = pause_state;
    int64_t now;
    do
        now = ring && !old ? kernel_now() : 0;
    while (
        !atomic_compare_exchange_weak(&pause_state, &old, old + 1 + ((uint64_t)now << DEPTH_BITS)));
    if (now) {
        ring->paused_since = now;
        ring->pauses++;
    }
}

void proftop_pause_end(void) {
    struct ring_header *ring = state_ring();
    uint64_t old = pause_state;
    int64_t now;
    bool is_last;
    do {
        is_last = (old & DEPTH_MASK) == 1;
        now = ring && is_last && old >> DEPTH_BITS ? kernel_now() : 0;
    } while (old && !atomic_compare_exchange_weak(&pause_state, &old, is_last ? 0 : old - 1));
    if (!old || !now)
        return;
    int64_t since = now - (int64_t)((((uint64_t)now << DEPTH_BITS) - (old - 1)) >> DEPTH_BITS);
    atomic_compare_exchange_strong(&ring->paused_since, &(int64_t){since}, 0);
    ring->paused_ns += now - since;
}
