/* The formats that load_file reads. A new one is a file that defines its `struct reader`, and a row
 * of EACH_READER. */
#pragma once

#include "core/base/json.h"
#include "core/formats/head.h"
#include "core/model/model.h"

/* Fills a fresh model from an input that has just been opened, and words its error to follow
 * "cannot read FILE: ". */
typedef bool reader_function(struct model *model, struct input *input, struct error *error);

/* Has one of the two pairs. */
struct reader {
    bool (*recognizes)(const struct head *head);
    reader_function *read;
    /* The keys of JSON come in any order, so its formats are told apart after parsing. */
    bool (*recognizes_json)(const cJSON *root);
    bool (*read_json)(struct model *model, const cJSON *root, struct error *error);
};

/* In the order in which they are asked. Folded text has no mark of its own, so it comes last. */
#define EACH_READER(ROW)    \
    ROW(recording_reader)   \
    ROW(pprof_reader)       \
    ROW(json_reader)        \
    ROW(speedscope_reader)  \
    ROW(cpuprofile_reader)  \
    ROW(perf_script_reader) \
    ROW(folded_reader)

#define DECLARE_READER(name) extern const struct reader name;
EACH_READER(DECLARE_READER)

/* Ends in NULL. */
extern const struct reader *const readers[];

#define READABLE_FORMATS \
    "folded stacks, pprof, perf script text, speedscope JSON, V8's .cpuprofile and its recordings"
