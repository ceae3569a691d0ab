/* The ring reader and all that its records lead to. The input is a list of events, which are
 * written into a ring whole, left unfinished, or turned into scribbles on it. */
#include "core/collect/lifecycle.h"
#include "core/collect/ring/header.h"
#include "core/collect/ring/image.h"
#include "core/collect/ring/records.h"
#include "core/collect/tick.h"
#include "core/collect/turns/turns.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DATA_BYTES = 8192, HEAP_BUCKETS = 4, MAX_PAYLOAD = 512 };

/* No process can have this id, so nothing is read from /proc or from another program's memory. */
enum { NO_SUCH_PID = 0x7ffffff0 };

enum step {
    STEP_EVENT,
    STEP_UNFINISHED,
    STEP_SCRIBBLE,
    STEP_DRAIN,
    STEP_TICK,
    STEP_TURNS,
    STEP_COUNT
};

struct input {
    const uint8_t *at, *end;
};

static void take(struct input *input, void *bytes, size_t size) {
    size_t available = MIN(size, (size_t)(input->end - input->at));
    memset(bytes, 0, size);
    if (available)
        memcpy(bytes, input->at, available);
    input->at += available;
}

/* Mostly small, so that events refer to each other; now and then anything. */
static uint64_t take_number(struct input *input) {
    uint8_t first;
    uint64_t number;
    take(input, &first, 1);
    if (first < 0xf0)
        return first < 0x80 ? first : (uint64_t)(first & 0x7f) << 12;
    take(input, &number, sizeof number);
    return number;
}

static void write_event(struct ring_header *header, struct input *input, bool is_finished) {
    uint64_t position = header->head & ~(uint64_t)(RING_ALIGNMENT - 1),
             offset = position % DATA_BYTES;
    size_t payload =
        MIN(take_number(input) * 4 % MAX_PAYLOAD, DATA_BYTES - offset - sizeof(struct ring_event));
    struct ring_event *event = (struct ring_event *)((char *)header + RING_HEADER_BYTES + offset);
    event->size =
        (uint32_t)(sizeof *event + payload + RING_ALIGNMENT - 1) / RING_ALIGNMENT * RING_ALIGNMENT;
    event->type = (uint16_t)(take_number(input) % EVENT_TYPE_COUNT);
    event->flags = (uint16_t)take_number(input);
    event->tid = (int32_t)(NO_SUCH_PID + take_number(input) % 4);
    event->epoch = (uint32_t)take_number(input);
    event->subject = take_number(input);
    event->amount = take_number(input);
    event->detail = take_number(input);
    event->mark = take_number(input);
    take(input, event + 1, payload);
    /* A module's path must not lead the fuzzer round this machine's files. */
    if (event->type == EVENT_MODULE &&
        event->size > sizeof *event + sizeof(struct ring_module) + 12)
        memcpy(((struct ring_module *)(event + 1))->path, "/dev/null/x", 12);
    else if (event->type == EVENT_MODULE)
        event->type = EVENT_PADDING;
    event->stamp = ring_stamp(position) | (is_finished ? ring_seal(event) : 0);
    header->head = position + event->size;
}

/* Writes over the start of one of the turn area's tables, and has the collector read them all. */
static void scribble_on_turns(struct process *process, struct input *input) {
    struct turn_area *area = process->ring->reader.turn_area;
    void *const tables[] = {
        area, area->threads, area->rows, area->keys, area->tags + AREA_FIRST_TAG, area->sets};
    char *table = tables[take_number(input) % COUNT_OF(tables)];
    take(input, table + take_number(input) % 128 * 4, 8);
    area->owners[0] = NO_SUCH_PID;
    area->thread_count |= 1;
    area->row_count |= 2;
    process->ring->reader.header->turn_claims++;
    turns_note_running(process);
    turns_add_counts(process);
}

static struct process *make_process(struct session *session) {
    struct process *process = lifecycle_add_process(session, NO_SUCH_PID, NO_SUCH_PID, "fuzzed");
    int fd = memfd_create("ring", MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)(ring_file_bytes(DATA_BYTES, HEAP_BUCKETS) +
                              sizeof(struct turn_area))) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        abort();
    struct greeting greeting = {.join = {.data_bytes = DATA_BYTES, .heap_buckets = HEAP_BUCKETS}};
    ring_image_open(process, &greeting, fd);
    if (!process->probes.header)
        abort();
    close(fd);
    process->has_probes = true;
    process->ring->reader.header->magic = RING_MAGIC;
    ring_header_write_settings(process);
    return process;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct model model;
    model_init(&model, 1 << 20);
    catalog_add_builtins(&model.catalog, &model.names, 1, 1);
    struct session *session = lifecycle_open_session(&model, (struct session_listener){0});
    struct process *process = make_process(session);
    for (struct input input = {data, data + size}; input.at < input.end;) {
        enum step step = (enum step)(take_number(&input) % STEP_COUNT);
        session->now += 100 * MILLISECOND;
        if (step == STEP_SCRIBBLE)
            take(&input,
                 (char *)process->ring->reader.header +
                     take_number(&input) % (RING_HEADER_BYTES + DATA_BYTES),
                 8);
        else if (step == STEP_DRAIN)
            ring_records_drain(process, false);
        else if (step == STEP_TURNS)
            scribble_on_turns(process, &input);
        else if (step == STEP_TICK)
            ring_header_tick(process, 1);
        else
            write_event(process->ring->reader.header, &input, step == STEP_EVENT);
    }
    tick_cut(session, 0);
    lifecycle_close_session(session);
    model_free(&model);
    return 0;
}
