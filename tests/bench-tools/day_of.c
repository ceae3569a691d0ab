/* day_of IN OUT TENTHS: makes a recording of a day from one of some minutes, by playing it over and
 * over into slices as long as ageing would have left them. It has TENTHS of ten of those slices. */
#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/formats/load.h"
#include "core/formats/recording.h"

#include <stdio.h>

/* The start-up is played only once. */
enum { START_MS = 5000 };

static const struct {
    int count;
    int64_t length;
} tiers[] = {{216, 300000}, {300, 60000}, {300, 10000}, {585, 1000}, {60, 250}};

static struct model model;
static struct history source;

static void add_slice(int64_t length) {
    static size_t next;
    struct batch sum = {0}, batch = {0};
    int64_t from = history_end(&model.history), to = from;
    do {
        slice_unpack(source.slices.items[next], SLICE_ALL, to == from ? &sum : &batch);
        struct batch *read = to == from ? &sum : &batch;
        int64_t shift = to - read->from;
        array_each (row, &read->threads)
            row->since += shift;
        array_each (turn, &read->turns)
            turn->start_us += shift * 1000;
        read->from += shift;
        to = read->to += shift;
        if (read == &batch)
            batch_merge(&sum, &batch, &model.catalog);
        /* The last slice has the exit. */
        if (++next + 1 >= source.slices.count)
            next = history_span(&source, (struct range){START_MS, RANGE_END}).first;
    } while (to - from < length - 100);
    model_append(&model, &sum);
    batch_free(&sum);
    batch_free(&batch);
}

int main(int count, char **arguments) {
    struct error error = {"usage: day_of IN OUT TENTHS"};
    struct buffer out = {0};
    model_init(&model, MODEL_VIEWER_BUDGET);
    if (count != 4 || !load_file(&model, arguments[1], &error))
        return fprintf(stderr, "%s\n", error.message), 1;
    source = model.history;
    history_init(&model.history, 32 << 20);
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        for (int k = 0; k < tiers[i].count * strtol(arguments[3], NULL, 10) / 10; k++)
            add_slice(tiers[i].length);
    history_coarsen(&model.history, &model.catalog);
    recording_write_whole(&model, &out);
    printf("%zu\n", model.history.bytes);
    return !file_save(arguments[2], &out, &error);
}
