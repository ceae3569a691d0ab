/* The command line, parsed and checked. */
#pragma once

#include "core/analysis/selection.h"
#include "core/analysis/time_range.h"
#include "tui/source/source.h"

typedef ARRAY(const char *) word_list;

struct growth_limit {
    bool is_set;
    double percent;
};

struct options {
    const struct command *command;
    bool wants_help, wants_version;
    struct source_request source; /* A path of NULL: none was given. */
    word_list paths, outputs;
    struct buffer conditions;     /* Each --when; the source's settings point here. */
    int64_t duration_ms, last_ms; /* 0 where not given. */
    struct time_range range;
    const char *type, *sample_index, *thread, *focus, *hide, *base, *function, *listen;
    const char *group_key;
    struct tag_filter tags;
    bool hides_inlined, folds_runtime, shows_interpreter, normalizes, sorts_by_cum, as_json;
    enum scale_choice scale; /* --normalize sets it too. */
    struct growth_limit fail_above;
    int64_t rows;
};

/* A failure is wrong usage. Free the options after one too. */
bool options_parse(struct options *options, char **arguments, struct error *error);
void options_free(struct options *options);
