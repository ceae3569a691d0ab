/* proftop: profiles of this program, from inside it. See proftop(3).
 *
 * Every function may be called from any thread, though not from a signal handler, and is harmless
 * while sampling is off. None changes errno, except to say why it returns PROFTOP_SYSTEM. */
#ifndef PROFTOP_H
#define PROFTOP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proftop_status {
    PROFTOP_OK = 0,
    PROFTOP_INVALID = -1,      /* An argument is missing or out of range. */
    PROFTOP_NOT_RUNNING = -2,  /* Sampling is off. */
    PROFTOP_BUSY = -3,         /* Already started, or a profile has already begun. */
    PROFTOP_NO_COLLECTOR = -4, /* The collector is not installed, or does not answer. */
    PROFTOP_BAD_SOCKET = -5,
    PROFTOP_EXISTS = -6,    /* The name or key is there already. */
    PROFTOP_NOT_FOUND = -7, /* No such key, or no profile has begun. */
    PROFTOP_BUILT_IN = -8,  /* A built-in profile cannot be changed. */
    PROFTOP_FULL = -9,      /* Too many profiles or meters. */
    PROFTOP_SYSTEM = -10    /* See errno. */
};

const char *proftop_strerror(enum proftop_status status);

/* Starting and stopping */

enum proftop_probe {
    PROFTOP_PROBE_CPU = 1,
    PROFTOP_PROBE_OFFCPU = 2,
    PROFTOP_PROBE_HEAP = 4,
    PROFTOP_PROBE_MMAP = 8,
    PROFTOP_PROBE_LOCKS = 16,
    PROFTOP_PROBE_THREADS = 32,
    PROFTOP_PROBE_TURNS = 128,
    PROFTOP_PROBE_FDS = 256,
    PROFTOP_PROBES_ALL = 63 /* By itself it stands for every probe, the last two included. */
};

/* Set `size` to sizeof(struct proftop_options). A field left at zero takes its value from the
 * environment, or else its default. */
struct proftop_options {
    size_t size;
    const char *socket;   /* PROFTOP_SOCKET */
    const char *output;   /* PROFTOP_OUTPUT */
    unsigned hz;          /* PROFTOP_HZ */
    unsigned heap_rate;   /* PROFTOP_HEAP_RATE */
    unsigned probes;      /* PROFTOP_PROBES, as PROFTOP_PROBE_ bits */
    unsigned history_mib; /* PROFTOP_HISTORY */
    const char *sampler;  /* PROFTOP_SAMPLER */
};

/* `options` may be NULL. */
enum proftop_status proftop_start(const struct proftop_options *options);
/* Why the last proftop_start failed, in full. */
const char *proftop_start_error(void);
enum proftop_status proftop_stop(void);
/* The socket to run proftop on; NULL while sampling is off. */
const char *proftop_socket(void);

enum proftop_status proftop_set_hz(unsigned hz);
/* Mean bytes between heap samples, from now on fixed: 0 for none, 1 for every block. */
enum proftop_status proftop_set_heap_rate(unsigned bytes);
enum proftop_status proftop_set_probes(unsigned probes);

/* Profiles */

enum proftop_format {
    PROFTOP_PPROF,
    PROFTOP_FOLDED,
    PROFTOP_TEXT, /* Stacks grouped, with counts; for "threads" also an entry for each thread. */
    PROFTOP_SVG,
    PROFTOP_D3
};

struct proftop_profile;

/* Lists the profiles, the built-in ones first; NULL past the last. */
struct proftop_profile *proftop_profile_at(size_t index);
struct proftop_profile *proftop_lookup(const char *name);
const char *proftop_profile_name(const struct proftop_profile *profile);
/* The keys in a custom profile; the threads, objects, waits or samples in a built-in one. */
int64_t proftop_profile_count(struct proftop_profile *profile);

/* Writes all that a profile holds of this process. A file's format comes from its extension. */
enum proftop_status proftop_write(struct proftop_profile *profile, enum proftop_format format,
                                  int fd);
enum proftop_status proftop_write_file(struct proftop_profile *profile, const char *path);

/* Begins a profile of `type`, such as "cpu" or "wall". One may be under way at a time. The
 * descriptor must stay open until proftop_end, which returns once all is written. */
enum proftop_status proftop_begin(const char *type, enum proftop_format format, int fd);
enum proftop_status proftop_begin_file(const char *type, const char *path);
enum proftop_status proftop_end(void);

/* Returns at once; the profile is written after `seconds`, or when the program ends. The
 * descriptor may be closed right away. */
enum proftop_status proftop_timed(const char *type, double seconds, enum proftop_format format,
                                  int fd);
enum proftop_status proftop_timed_file(const char *type, double seconds, const char *path);

/* Custom profiles, for things that must be closed. A name has at most 63 bytes. */

enum proftop_status proftop_profile_create(const char *name, struct proftop_profile **profile);
/* Records the caller's stack under `key`, less its innermost `skip` frames. */
enum proftop_status proftop_profile_add(struct proftop_profile *profile, uintptr_t key,
                                        unsigned skip);
enum proftop_status proftop_profile_remove(struct proftop_profile *profile, uintptr_t key);

/* Meters, which become charts: a gauge as its value, and a counter as its rate. Asking for a name
 * again gives the same meter. Setting and adding take no lock, and accept NULL. */

struct proftop_meter;

enum proftop_status proftop_gauge(const char *name, struct proftop_meter **gauge);
enum proftop_status proftop_counter(const char *name, struct proftop_meter **counter);
void proftop_gauge_set(struct proftop_meter *gauge, double value);
void proftop_counter_add(struct proftop_meter *counter, uint64_t amount);

/* Pauses, such as a garbage collector's. They may nest and overlap, and take no lock. */

void proftop_pause_begin(void);
void proftop_pause_end(void);

/* Spans, such as requests, and tags. Both belong to the calling thread, and go on its samples in
 * every profile. These calls copy at most 63 bytes of each text, take no lock and allocate nothing.
 */

/* Spans nest up to 16 deep. An end without a begin is ignored. */
void proftop_span_begin(const char *name);
void proftop_span_end(void);
/* A NULL value clears the key. The end of a span undoes all that was set or cleared inside it. */
void proftop_tag(const char *key, const char *value);

#ifdef __cplusplus
}
#endif

#endif
