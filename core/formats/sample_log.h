/* Turns the samples of a file, which come in any order, into cells of equal length, and those into
 * slices. Cells grow longer as the samples cover more time or take more room, so memory stays
 * bounded. */
#pragma once

#include "core/formats/import.h"

/* Each profile has a chart, and so needs a series. */
enum { SAMPLE_LOG_MAX_PROFILES = SERIES_MAX - SERIES_FIRST_CUSTOM };

#define SAMPLE_LOG_NO_TIME INT64_MIN
/* Times are nanoseconds from any start, and no further from it than this. */
#define SAMPLE_LOG_MAX_TIME (INT64_C(1) << 61)

/* A profile of the file, whose samples are on the track that sample_log_track gives. */
struct logged_profile {
    struct profile profile;
    name_id chart;
    bool charts_time; /* The samples' values, which are nanoseconds; else their counts. */
};

typedef ARRAY(struct batch) cell_list;

/* A zeroed log with a model is empty. */
struct sample_log {
    struct import import;
    ARRAY(struct logged_profile) profiles;
    struct map process_names; /* By pid. Samples get them at the end. */
    stack_id idle_stack;      /* Left out of the charts; STACK_EMPTY for none. */

    /* Cell i begins at origin + (first_cell + i) * width. */
    cell_list cells;
    int64_t origin, first_cell, width;
    int64_t earliest, latest;
    bool lacks_times; /* One sample without a time costs the file its timeline. */
    size_t rows, rows_when_tidy;
    int64_t counts, values;
    bool overflows;
};

static inline track_id sample_log_track(size_t profile) {
    return (track_id)(TRACK_FIRST_IMPORTED + profile);
}

/* Appends a measure to the profile at that position. */
void sample_log_measure(struct sample_log *log, size_t profile, const char *name, const char *unit,
                        bool uses_count);
/* Makes the timeline reach this far, though no sample may. */
void sample_log_cover(struct sample_log *log, int64_t time);
/* The count and the value must not be negative. */
void sample_log_add(struct sample_log *log, int64_t time, struct sample sample);
/* Adds a sample whose value is a length of time, spread over the slices that it lasts through. */
void sample_log_add_span(struct sample_log *log, int64_t from, struct sample sample);
/* Fills in the model's profiles, series and history. */
bool sample_log_finish(struct sample_log *log, struct error *error);
void sample_log_free(struct sample_log *log);
