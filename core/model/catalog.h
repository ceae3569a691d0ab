/* What a model measures: its profiles, and the series that its charts draw. */
#pragma once

#include "core/model/names.h"

#include <stdbool.h>

/* A track is one kind of counted event. Each holds a count and a value for each stack. */
typedef uint16_t track_id;

enum builtin_track {
    TRACK_NONE,
    TRACK_CPU,
    TRACK_OFFCPU,
    TRACK_ALLOCS,
    TRACK_BLOCK,
    TRACK_MUTEX,
    TRACK_THREADCREATE,
    TRACK_LOCKS,   /* The "stack" is the name of a lock. */
    TRACK_THREADS, /* Never stored: read from the thread rows. */
    TRACK_ALLOCS_VARIANCE,
    TRACK_BLOCK_VARIANCE,
    TRACK_MUTEX_VARIANCE,
    TRACK_FAULTS = 20, /* Page faults, and the bytes that they brought in. */
    TRACK_FIRST_IMPORTED = 32,
    /* From here on a track holds changes of a state, whose value is their sum since the start. */
    TRACK_HEAP = 1024,
    TRACK_MMAP,
    TRACK_HEAP_VARIANCE,
    TRACK_FAULTS_HELD = 1034, /* The growth that is left of those. It has no counts. */
    TRACK_FDS = 1030,
    TRACK_FIRST_CUSTOM = 1056,
    TRACK_LIMIT = 2048,
};

static inline bool track_is_state(track_id track) {
    return track >= TRACK_HEAP;
}

/* The track that holds the variances of another's counts and values; TRACK_NONE for none. */
static inline track_id track_of_variances(track_id track) {
    return track == TRACK_ALLOCS  ? TRACK_ALLOCS_VARIANCE
           : track == TRACK_HEAP  ? TRACK_HEAP_VARIANCE
           : track == TRACK_BLOCK ? TRACK_BLOCK_VARIANCE
           : track == TRACK_MUTEX ? TRACK_MUTEX_VARIANCE
                                  : TRACK_NONE;
}

/* The variance of a value is kept in this unit, since squares of bytes would overflow. */
enum { VALUE_VARIANCE_UNIT = 65536 };

enum { PROFILE_MAX_MEASURES = 16, PROFILES_MAX = 130, SERIES_MAX = 160 };

/* What pprof calls a sample type. */
struct measure {
    name_id name, unit;
    track_id track, extra_track; /* Summed. */
    bool uses_count;             /* Else the track's value. */
    int64_t scale;               /* Stored numbers are this many times the true ones. */
    track_id variance_track;     /* TRACK_NONE where the source does not tell. */
};

struct profile {
    name_id name;
    struct measure measures[PROFILE_MAX_MEASURES];
    size_t measure_count, default_measure;
    name_id period_name, period_unit;
    int64_t period;
    /* Only for a built-in profile that came after version 0.1.0, when programs could already have a
     * custom one of its name. It moves to this name as soon as a custom one takes its own. */
    name_id spare_name;
};

typedef uint16_t series_id;

enum builtin_series {
    SERIES_CPU,
    SERIES_RSS,
    SERIES_RSS_ANONYMOUS,
    SERIES_RSS_FILE,
    SERIES_HEAP,
    SERIES_MAPPED,
    SERIES_ALLOCATED,
    SERIES_THREADS,
    SERIES_THREADS_RUNNING,
    SERIES_THREADS_RUNNABLE,
    SERIES_THREADS_DISK,
    SERIES_PAUSED,
    SERIES_STALLED_CPU,
    SERIES_STALLED_DISK,
    SERIES_SAMPLES,
    SERIES_LOST,
    SERIES_CUT,
    SERIES_COST,
    SERIES_PAUSES,
    SERIES_UNPROBED,       /* 1 for a process whose probes are gone, or could not start. */
    SERIES_OWN_ALLOCATOR,  /* 1 for a process whose malloc the probes do not see. */
    SERIES_TURNS_TIMED,    /* 1 for a process whose probes time its turns. */
    SERIES_UNTIMED_LOOPS,  /* Threads with an event loop whose turns only polls can see. */
    SERIES_FAULTS_LOST,    /* Samples of page faults that the kernel had no room for. */
    SERIES_FAULTS_REFUSED, /* 1 for a process whose page faults may not be sampled. */
    /* The parts of a process's RSS that an older one has too. See analysis/memory_split.h. */
    SERIES_DUPLICATE_ANONYMOUS,
    SERIES_DUPLICATE_FILE,
    SERIES_DUPLICATE_SHARED,
    /* These leave the duplicates out. */
    SERIES_RSS_HEAP,
    SERIES_RSS_RETAINED,
    SERIES_RSS_ARENAS,
    SERIES_RSS_MAPPED,
    SERIES_RSS_STACKS,
    SERIES_RSS_STATIC,
    SERIES_RSS_PROBES,
    SERIES_RSS_HUGE,
    SERIES_HUGETLB,
    SERIES_SWAP,
    SERIES_PAGE_TABLES,
    SERIES_ENDED_STACKS, /* Stacks that outlast their threads. */
    SERIES_UNSURVEYED,   /* 1 for a process whose pages have not been read. */
    /* Under pid 0. */
    SERIES_CGROUP_MEMORY_LIMIT,
    SERIES_CGROUP_MEMORY_USED,
    SERIES_CGROUP_MEMORY_CACHE,
    SERIES_CGROUP_CPU_QUOTA, /* Nanoseconds a second. */
    SERIES_CGROUP_PERIODS,
    SERIES_CGROUP_THROTTLED_PERIODS,
    SERIES_CGROUP_THROTTLED,
    SERIES_FDS,
    SERIES_FD_LIMIT,    /* The soft one. Of several processes, that of the one nearest to it, */
    SERIES_FDS_FULLEST, /* and that process's descriptors. Never stored: see readings_of_span. */
    SERIES_UNREAD,      /* Stacks that lack some of their interpreted frames. */
    /* Only for a process with more than a few threads. See collect/proc/thread_limits.h. */
    SERIES_THREAD_LIMIT,
    SERIES_THREAD_LIMIT_CAUSE, /* An enum thread_limit. */
    SERIES_STACK_LIMIT,
    SERIES_BUILTIN_COUNT,
    /* The ids in between are kept for later built-in series, so that recordings stay readable. */
    SERIES_FIRST_CUSTOM = 64,
};

/* Recordings hold these numbers. */
enum thread_limit {
    THREAD_LIMIT_UNKNOWN,
    THREAD_LIMIT_USER,
    THREAD_LIMIT_CGROUP,
    THREAD_LIMIT_THREADS_MAX,
    THREAD_LIMIT_PID_MAX,
    THREAD_LIMIT_MAPPINGS,
    THREAD_LIMIT_ADDRESS_SPACE,
    THREAD_LIMIT_COUNT,
};

/* Those of the collector and the cgroup, which hold for every process. */
static inline bool series_is_common(series_id series) {
    return series == SERIES_COST ||
           (series >= SERIES_CGROUP_MEMORY_LIMIT && series <= SERIES_CGROUP_THROTTLED);
}

struct series {
    name_id name, unit; /* No name: the id is unused. */
    bool is_flow;       /* A reading is what was added during a slice, not the level at its end. */
    int64_t scale;
};

struct catalog {
    ARRAY(struct profile) profiles; /* Room for PROFILES_MAX, so pointers stay valid. */
    struct series series[SERIES_MAX];
};

void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);
/* Returns NULL past the limit. */
const struct profile *catalog_add_profile(struct catalog *catalog, const struct profile *profile);
/* Adds everything that a collector measures. */
void catalog_add_builtins(struct catalog *catalog, struct names *names, int64_t period,
                          int64_t heap_rate);
/* These find or add what a program defines through the API, and give 0 where that is refused. */
track_id catalog_custom_track(struct catalog *catalog, struct names *names, const char *name);
series_id catalog_custom_series(struct catalog *catalog, struct names *names, const char *name,
                                bool is_flow);
const struct profile *catalog_find(const struct catalog *catalog, const struct names *names,
                                   const char *name);
/* The first profile whose first measure is on that track, whatever its name; or NULL. */
const struct profile *catalog_find_track(const struct catalog *catalog, track_id track);

static inline bool profile_may_yield_name(const struct profile *profile) {
    return profile->spare_name && profile->spare_name != profile->name;
}

/* Gauges are kept in thousandths. */
enum { SERIES_GAUGE_SCALE = 1000 };

static inline bool measure_is_state(const struct measure *measure) {
    return track_is_state(measure->track) || measure->track == TRACK_THREADS;
}
