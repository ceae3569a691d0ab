#include "core/collect/kernel/cgroup.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/collect/kernel/mounts.h"

#include <stdio.h>

/* Version 1 spells "no limit" as nearly 2^63. */
#define UNLIMITED (INT64_C(1) << 62)

static bool lists(const char *list, const char *word) {
    for (size_t length; *list; list += length + (list[length] == ','))
        if ((length = strcspn(list, ",")) == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    return false;
}

/* A controller that no version 1 hierarchy has is in version 2. Cuts the text up. */
static const char *find_name(char *cgroups, const char *controller, bool *is_version_1) {
    const char *unified = NULL;
    for (char *line; (line = strsep(&cgroups, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if ((*is_version_1 = line && lists(controllers, controller)))
            return line;
        if (line && !*controllers)
            unified = line;
    }
    return unified;
}

/* What is left of `name` under a mount's root; NULL where it lies outside. */
static const char *name_under(const char *name, const char *root) {
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(name, root, length) != 0 || (name[length] && name[length] != '/'))
        return NULL;
    name += length;
    if (text_starts_with(name, "/../") || strcmp(name, "/..") == 0)
        return NULL;
    return strcmp(name, "/") == 0 ? "" : name;
}

void cgroup_find(struct cgroup *cgroup, const char *controller, const char *cgroups,
                 const char *mounts) {
    struct buffer names = {0}, table = {0};
    struct mount mount;
    buffer_add_text(&names, cgroups);
    buffer_add_text(&table, mounts);
    const char *name = find_name(names.items, controller, &cgroup->is_version_1);
    size_t deepest = 0;
    cgroup->path.count = 0;
    for (char *text = table.items; name && mounts_next(&text, &mount);) {
        const char *rest = name_under(name, mount.root);
        bool fits = cgroup->is_version_1
                        ? strcmp(mount.type, "cgroup") == 0 && lists(mount.options, controller)
                        : strcmp(mount.type, "cgroup2") == 0;
        /* The mount that shows the most ancestors. */
        if (fits && rest && strlen(rest) >= deepest) {
            deepest = strlen(rest);
            cgroup->mount_length = strlen(mount.point);
            cgroup->path.count = 0;
            buffer_format(&cgroup->path, "%s%s", mount.point, rest);
        }
    }
    array_free(&names);
    array_free(&table);
}

/* A level is the cgroup or an ancestor, and goes by the length of its path. 0 is past the top. */
static size_t level_above(const struct cgroup *cgroup, size_t level) {
    const char *path = cgroup->path.items;
    return level > cgroup->mount_length ? (size_t)((char *)memrchr(path, '/', level) - path) : 0;
}

/* A missing file reads as an empty one. */
static const char *read_file(const struct cgroup *cgroup, size_t level, const char *name,
                             struct buffer *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%s", (int)level, cgroup->path.items, name);
    return file_read_all(path, text, 65536) ? buffer_text(text) : "";
}

/* "max" and -1 give 0, as no file does. */
static int64_t number_in(const char *text) {
    int64_t number = strtoll(text, NULL, 10);
    return number > 0 && number < UNLIMITED ? number : 0;
}

static int64_t field_in(const char *text, const char *key) {
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return number_in(at + length);
    return 0;
}

static int64_t lower_limit(int64_t a, int64_t b) {
    return a && b ? MIN(a, b) : a ?: b;
}

static int64_t memory_limit(const struct cgroup *cgroup, size_t level, struct buffer *text) {
    /* Only version 1 tells of the limits above a namespace's root. */
    if (cgroup->is_version_1 && level == cgroup->mount_length && level == cgroup->path.count)
        return field_in(read_file(cgroup, level, "memory.stat", text), "hierarchical_memory_limit");
    if (cgroup->is_version_1)
        return number_in(read_file(cgroup, level, "memory.limit_in_bytes", text));
    int64_t high = number_in(read_file(cgroup, level, "memory.high", text));
    return lower_limit(high, number_in(read_file(cgroup, level, "memory.max", text)));
}

struct cgroup_memory cgroup_read_memory(const struct cgroup *cgroup) {
    struct cgroup_memory tightest = {0};
    struct buffer text = {0};
    bool is_old = cgroup->is_version_1;
    for (size_t level = cgroup->path.count; level; level = level_above(cgroup, level)) {
        struct cgroup_memory memory = {memory_limit(cgroup, level, &text)};
        if (!memory.limit)
            continue;
        memory.used = number_in(
            read_file(cgroup, level, is_old ? "memory.usage_in_bytes" : "memory.current", &text));
        const char *stat = read_file(cgroup, level, "memory.stat", &text);
        int64_t cache = field_in(stat, is_old ? "total_active_file" : "active_file") +
                        field_in(stat, is_old ? "total_inactive_file" : "inactive_file");
        memory.cache = MIN(cache, memory.used);
        if (!tightest.limit || memory.limit - (memory.used - memory.cache) <
                                   tightest.limit - (tightest.used - tightest.cache))
            tightest = memory;
    }
    array_free(&text);
    return tightest;
}

static int64_t cpu_quota(const struct cgroup *cgroup, size_t level, struct buffer *text) {
    bool is_old = cgroup->is_version_1;
    const char *line = read_file(cgroup, level, is_old ? "cpu.cfs_quota_us" : "cpu.max", text);
    int64_t quota = number_in(line);
    if (!quota)
        return 0;
    int64_t period = number_in(is_old ? read_file(cgroup, level, "cpu.cfs_period_us", text)
                                      : line + strcspn(line, " "));
    return period ? rounded((double)quota / (double)period * SECOND) : 0;
}

static int64_t throttled_ns(const char *stat) {
    return field_in(stat, "throttled_time")
               ?: rounded((double)field_in(stat, "throttled_usec") * MICROSECOND);
}

struct cgroup_cpu cgroup_read_cpu(const struct cgroup *cgroup) {
    struct cgroup_cpu cpu = {0};
    struct buffer text = {0};
    for (size_t level = cgroup->path.count; level; level = level_above(cgroup, level)) {
        int64_t quota = cpu_quota(cgroup, level, &text);
        if (!quota)
            continue;
        const char *stat = read_file(cgroup, level, "cpu.stat", &text);
        if (!cpu.quota || quota < cpu.quota) {
            cpu.quota = quota;
            cpu.periods = field_in(stat, "nr_periods");
        }
        cpu.throttled_periods = wrapping_add(cpu.throttled_periods, field_in(stat, "nr_throttled"));
        cpu.throttled_ns = wrapping_add(cpu.throttled_ns, throttled_ns(stat));
    }
    /* Since Linux 6.6 this file has the throttling by ancestors that are out of sight. */
    if (!cpu.quota && cgroup->path.count)
        cpu.throttled_ns =
            throttled_ns(read_file(cgroup, cgroup->path.count, "cpu.stat.local", &text));
    array_free(&text);
    return cpu;
}

int64_t cgroup_read_task_room(const struct cgroup *cgroup) {
    int64_t least = -1;
    struct buffer text = {0};
    for (size_t level = cgroup->path.count; level; level = level_above(cgroup, level)) {
        int64_t limit = number_in(read_file(cgroup, level, "pids.max", &text));
        if (!limit)
            continue;
        int64_t used = number_in(read_file(cgroup, level, "pids.current", &text));
        int64_t room = MAX(limit - used, 0);
        least = least < 0 ? room : MIN(least, room);
    }
    array_free(&text);
    return least;
}
