#include "core/model/catalog.h"

#include "core/base/text.h"

struct builtin_measure {
    const char *name, *unit;
    track_id track, extra_track;
};

enum period_kind { PERIOD_ONE, PERIOD_TIME, PERIOD_BYTES };

struct builtin_profile {
    const char *name, *period_name;
    enum period_kind period;
    size_t default_measure;
    struct builtin_measure measures[5];
    const char *spare_name;
};

#define MEMORY_MEASURES                                                                         \
    {                                                                                           \
        {"alloc_objects", "count", TRACK_ALLOCS, 0}, {"alloc_space", "bytes", TRACK_ALLOCS, 0}, \
            {"inuse_objects", "count", TRACK_HEAP, 0}, {                                        \
            "inuse_space", "bytes", TRACK_HEAP, 0                                               \
        }                                                                                       \
    }

/* Sample types and periods are Go's and fgprof's, which is what pprof's clients expect. */
static const struct builtin_profile builtin_profiles[] = {
    {"cpu",
     "cpu",
     PERIOD_TIME,
     1,
     {{"samples", "count", TRACK_CPU, 0}, {"cpu", "nanoseconds", TRACK_CPU, 0}}},
    {"wall",
     "wallclock",
     PERIOD_TIME,
     1,
     {{"samples", "count", TRACK_CPU, TRACK_OFFCPU},
      {"time", "nanoseconds", TRACK_CPU, TRACK_OFFCPU}}},
    {"offcpu",
     "wallclock",
     PERIOD_TIME,
     1,
     {{"samples", "count", TRACK_OFFCPU, 0}, {"time", "nanoseconds", TRACK_OFFCPU, 0}}},
    {"heap", "space", PERIOD_BYTES, 3, MEMORY_MEASURES},
    {"allocs", "space", PERIOD_BYTES, 1, MEMORY_MEASURES},
    {"mmap",
     "space",
     PERIOD_ONE,
     1,
     {{"inuse_objects", "count", TRACK_MMAP, 0}, {"inuse_space", "bytes", TRACK_MMAP, 0}}},
    {"block",
     "contentions",
     PERIOD_ONE,
     1,
     {{"contentions", "count", TRACK_BLOCK, 0}, {"delay", "nanoseconds", TRACK_BLOCK, 0}}},
    {"mutex",
     "contentions",
     PERIOD_ONE,
     1,
     {{"contentions", "count", TRACK_MUTEX, 0}, {"delay", "nanoseconds", TRACK_MUTEX, 0}}},
    {"threads", "goroutine", PERIOD_ONE, 0, {{"goroutine", "count", TRACK_THREADS, 0}}},
    {"threadcreate",
     "threadcreate",
     PERIOD_ONE,
     0,
     {{"threadcreate", "count", TRACK_THREADCREATE, 0}}},
    {"faults",
     "faults",
     PERIOD_ONE,
     1,
     {{"faults", "count", TRACK_FAULTS, 0},
      {"touched_space", "bytes", TRACK_FAULTS, 0},
      {"inuse_space", "bytes", TRACK_FAULTS_HELD, 0}},
     .spare_name = "proftop.faults"},
    {"fds", "fds", PERIOD_ONE, 0, {{"fds", "count", TRACK_FDS, 0}}, .spare_name = "proftop.fds"},
};

static const struct {
    const char *name, *unit;
    bool is_flow;
} builtin_series[SERIES_BUILTIN_COUNT] = {
    [SERIES_CPU] = {"cpu", "nanoseconds", true},
    [SERIES_RSS] = {"rss", "bytes", false},
    [SERIES_RSS_ANONYMOUS] = {"rss_anonymous", "bytes", false},
    [SERIES_RSS_FILE] = {"rss_file", "bytes", false},
    [SERIES_HEAP] = {"heap", "bytes", false},
    [SERIES_MAPPED] = {"mapped", "bytes", false},
    [SERIES_ALLOCATED] = {"allocated", "bytes", true},
    [SERIES_THREADS] = {"threads", "count", false},
    [SERIES_THREADS_RUNNING] = {"threads_running", "count", false},
    [SERIES_THREADS_RUNNABLE] = {"threads_runnable", "count", false},
    [SERIES_THREADS_DISK] = {"threads_disk", "count", false},
    [SERIES_PAUSED] = {"paused", "nanoseconds", true},
    [SERIES_PAUSES] = {"pauses", "count", true},
    [SERIES_STALLED_CPU] = {"stalled_cpu", "nanoseconds", true},
    [SERIES_STALLED_DISK] = {"stalled_disk", "nanoseconds", true},
    [SERIES_SAMPLES] = {"samples", "count", true},
    [SERIES_LOST] = {"samples_lost", "count", true},
    [SERIES_CUT] = {"stacks_cut", "count", true},
    [SERIES_UNREAD] = {"stacks_unread", "count", true},
    [SERIES_COST] = {"collector_cpu", "nanoseconds", true},
    [SERIES_FAULTS_LOST] = {"fault_samples_lost", "count", true},
    [SERIES_FAULTS_REFUSED] = {"faults_refused", "count", false},
    [SERIES_FDS] = {"fds", "count", false},
    [SERIES_FD_LIMIT] = {"fd_limit", "count", false},
    [SERIES_FDS_FULLEST] = {"fds_fullest", "count", false},
    [SERIES_THREAD_LIMIT] = {"thread_limit", "count", false},
    [SERIES_THREAD_LIMIT_CAUSE] = {"thread_limit_cause", "count", false},
    [SERIES_STACK_LIMIT] = {"stack_limit", "count", false},
    [SERIES_UNPROBED] = {"unprobed", "count", false},
    [SERIES_OWN_ALLOCATOR] = {"own_allocator", "count", false},
    [SERIES_TURNS_TIMED] = {"turns_timed", "count", false},
    [SERIES_UNTIMED_LOOPS] = {"untimed_loops", "count", false},
    [SERIES_DUPLICATE_ANONYMOUS] = {"duplicate_anonymous", "bytes", false},
    [SERIES_DUPLICATE_FILE] = {"duplicate_file", "bytes", false},
    [SERIES_DUPLICATE_SHARED] = {"duplicate_shared", "bytes", false},
    [SERIES_RSS_HEAP] = {"rss_heap", "bytes", false},
    [SERIES_RSS_RETAINED] = {"rss_retained", "bytes", false},
    [SERIES_RSS_ARENAS] = {"rss_arenas", "bytes", false},
    [SERIES_RSS_MAPPED] = {"rss_mapped", "bytes", false},
    [SERIES_RSS_STACKS] = {"rss_stacks", "bytes", false},
    [SERIES_RSS_STATIC] = {"rss_static", "bytes", false},
    [SERIES_RSS_PROBES] = {"rss_probes", "bytes", false},
    [SERIES_RSS_HUGE] = {"rss_huge", "bytes", false},
    [SERIES_HUGETLB] = {"hugetlb", "bytes", false},
    [SERIES_SWAP] = {"swap", "bytes", false},
    [SERIES_PAGE_TABLES] = {"page_tables", "bytes", false},
    [SERIES_ENDED_STACKS] = {"ended_stacks", "count", false},
    [SERIES_UNSURVEYED] = {"unsurveyed", "count", false},
    [SERIES_CGROUP_MEMORY_LIMIT] = {"cgroup_memory_limit", "bytes", false},
    [SERIES_CGROUP_MEMORY_USED] = {"cgroup_memory_used", "bytes", false},
    [SERIES_CGROUP_MEMORY_CACHE] = {"cgroup_memory_cache", "bytes", false},
    [SERIES_CGROUP_CPU_QUOTA] = {"cgroup_cpu_quota", "nanoseconds", false},
    [SERIES_CGROUP_PERIODS] = {"cgroup_periods", "count", true},
    [SERIES_CGROUP_THROTTLED_PERIODS] = {"cgroup_throttled_periods", "count", true},
    [SERIES_CGROUP_THROTTLED] = {"cgroup_throttled", "nanoseconds", true},
};

void catalog_init(struct catalog *catalog) {
    *catalog = (struct catalog){0};
    array_reserve(&catalog->profiles, PROFILES_MAX);
}

void catalog_free(struct catalog *catalog) {
    array_free(&catalog->profiles);
}

const struct profile *catalog_add_profile(struct catalog *catalog, const struct profile *profile) {
    if (catalog->profiles.count >= PROFILES_MAX)
        return NULL;
    array_each (earlier, &catalog->profiles)
        if (earlier->name == profile->name && profile_may_yield_name(earlier))
            earlier->name = earlier->spare_name;
    array_push(&catalog->profiles, *profile);
    return &array_last(&catalog->profiles);
}

static const struct profile *add_described(struct catalog *catalog, struct names *names,
                                           const struct builtin_profile *described,
                                           int64_t period) {
    struct profile profile = {
        .name = names_intern(names, described->name),
        .default_measure = described->default_measure,
        .period_name = names_intern(names, described->period_name),
        .period_unit =
            names_intern(names, described->period == PERIOD_TIME               ? "nanoseconds"
                                : strcmp(described->period_name, "space") == 0 ? "bytes"
                                                                               : "count"),
        .period = period,
        .spare_name =
            described->spare_name ? names_intern(names, described->spare_name) : NAME_NONE,
    };
    for (const struct builtin_measure *measure = described->measures; measure->name; measure++)
        profile.measures[profile.measure_count++] = (struct measure){
            .name = names_intern(names, measure->name),
            .unit = names_intern(names, measure->unit),
            .track = measure->track,
            .extra_track = measure->extra_track,
            .uses_count = strcmp(measure->unit, "count") == 0,
            .scale = 1,
            .variance_track = track_of_variances(measure->track),
        };
    return catalog_add_profile(catalog, &profile);
}

void catalog_add_builtins(struct catalog *catalog, struct names *names, int64_t period,
                          int64_t heap_rate) {
    const int64_t periods[] = {
        [PERIOD_ONE] = 1, [PERIOD_TIME] = period, [PERIOD_BYTES] = heap_rate};
    for (size_t i = 0; i < COUNT_OF(builtin_profiles); i++)
        add_described(catalog, names, &builtin_profiles[i], periods[builtin_profiles[i].period]);
    for (size_t i = 0; i < SERIES_BUILTIN_COUNT; i++)
        catalog->series[i] = (struct series){
            .name = names_intern(names, builtin_series[i].name),
            .unit = names_intern(names, builtin_series[i].unit),
            .is_flow = builtin_series[i].is_flow,
            .scale = 1,
        };
}

const struct profile *catalog_find(const struct catalog *catalog, const struct names *names,
                                   const char *name) {
    array_each (profile, &catalog->profiles)
        if (strcmp(names_text(names, profile->name), name) == 0)
            return profile;
    return NULL;
}

const struct profile *catalog_find_track(const struct catalog *catalog, track_id track) {
    array_each (profile, &catalog->profiles)
        if (profile->measures[0].track == track)
            return profile;
    return NULL;
}

track_id catalog_custom_track(struct catalog *catalog, struct names *names, const char *name) {
    char clean[NAME_MAX_BYTES + 1];
    text_clean(clean, sizeof clean, name, strlen(name));
    name = clean;
    const struct profile *profile = catalog_find(catalog, names, name);
    if (!profile || profile_may_yield_name(profile)) {
        track_id track = (track_id)(TRACK_FIRST_CUSTOM + catalog->profiles.count);
        struct builtin_profile described = {name, name, PERIOD_ONE, 0, {{name, "count", track, 0}}};
        if (catalog->profiles.count >= PROFILES_MAX || !*name)
            return TRACK_NONE;
        profile = add_described(catalog, names, &described, 1);
    }
    return profile->measures[0].track >= TRACK_FIRST_CUSTOM ? profile->measures[0].track
                                                            : TRACK_NONE;
}

series_id catalog_custom_series(struct catalog *catalog, struct names *names, const char *name,
                                bool is_flow) {
    char clean[NAME_MAX_BYTES + 1];
    text_clean(clean, sizeof clean, name, strlen(name));
    name_id known = names_find(names, clean);
    for (size_t id = SERIES_FIRST_CUSTOM; id < SERIES_MAX && *name; id++) {
        struct series *series = &catalog->series[id];
        if (!series->name) {
            known = names_intern(names, name);
            *series = (struct series){known, names_intern(names, "count"), is_flow,
                                      is_flow ? 1 : SERIES_GAUGE_SCALE};
        }
        if (series->name == known)
            return series->is_flow == is_flow ? (series_id)id : 0;
    }
    return 0;
}
