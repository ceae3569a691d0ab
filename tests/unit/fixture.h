/* Models to test with: loaded from bytes, spelt out by hand, or made up from a seed. */
#pragma once

#include "tests/unit/unit.h"

#include "core/analysis/dataset.h"
#include "core/analysis/functions.h"
#include "core/formats/save.h"

struct fixture {
    struct model model;
    struct query query;
    struct selection selection;
    struct batch batch; /* The tick being built. */
    tags_id tags;       /* For what is counted next. */
    struct error error;
    struct buffer written;
};

struct fixture *fixture_empty(void);
/* A model like a collector's, with no history yet. */
struct fixture *fixture_host(void);
bool fixture_try_load(struct fixture *fixture, const void *bytes, size_t size);
/* Loads a file's bytes and selects its default profile. Fails the test where they are refused. */
struct fixture *fixture_load(const void *bytes, size_t size);
struct fixture *fixture_load_text(const char *text);
/* Writes the selection and loads the result. */
struct fixture *fixture_reload(struct fixture *fixture, const struct format *format);
void fixture_free(struct fixture *fixture);

/* Frames are joined by ';', root first. "outer+inner" is a frame with a function inlined. */
stack_id fixture_stack(struct fixture *fixture, const char *frames);
/* A thread of process 100, which is named "worker" unless it is the main one. */
struct task fixture_task(struct fixture *fixture, int32_t tid);
/* Counts one event in the tick being built. */
void fixture_count(struct fixture *fixture, track_id track, int32_t tid, const char *frames,
                   int64_t value);
/* Adds a turn, or a span if that is not NULL, that began with the tick and ran in one stack. The
 * result is valid until the next. */
struct turn *fixture_turn(struct fixture *fixture, int32_t tid, const char *span,
                          const char *frames, int64_t length_ns, uint32_t flags);
/* Fills the tick being built with made-up samples, threads and readings. */
void fixture_invent(struct fixture *fixture, uint64_t *seed);
struct slice *fixture_tick(struct fixture *fixture, int64_t milliseconds);
/* Made-up ticks, coarsened as a collector would. */
void fixture_run(struct fixture *fixture, uint64_t *seed, size_t ticks, int64_t milliseconds);

/* Chooses the dataset over all of history, and updates the selection. NULL is the default. */
void fixture_select(struct fixture *fixture, const char *type, const char *measure);
/* Updates the selection and writes it. Valid until the next call. */
const char *fixture_write(struct fixture *fixture, const struct format *format);
int64_t fixture_total(struct fixture *fixture, const char *type, struct range range);
bool fixture_has_notice(const struct fixture *fixture, const char *part);

/* Appends the bytes as one gzip member. */
void fixture_gzip(const void *bytes, size_t size, struct buffer *out);

void assert_contains(const char *text, const char *part);
/* Loading must fail with a message that holds `cause`. */
void assert_refused(const void *bytes, size_t size, const char *cause);
/* Both hold the same numbers for each stack and route, in each measure of each profile. */
void assert_same_profiles(struct fixture *a, struct fixture *b);

#define assert_folded(fixture, expected) \
    assert_string_equal(fixture_write(fixture, &format_folded), expected)

/* A string literal that may hold NULs, as two arguments. */
#define BYTES(literal) (literal), sizeof(literal) - 1
