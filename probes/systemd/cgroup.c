#include "probes/systemd/cgroup.h"

#include "probes/base/kernel.h"
#include "probes/base/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROOT "/sys/fs/cgroup"

enum { PATH_BYTES = 600, MAX_MEMBERS = 256 };

struct member {
    int32_t pid, parent;
    bool is_busy, is_keeper, is_collector;
};

static bool read_member(struct member *member, const char *pid) {
    char path[32];
    struct text_file file;
    snprintf(path, sizeof path, "/proc/%.10s/stat", pid);
    if (!text_file_open(&file, path))
        return false;
    const char *line = text_file_line(&file), *name = line ? strchr(line, '(') : NULL,
               *rest = name ? strrchr(name, ')') : NULL;
    text_file_close(&file);
    if (!rest || strlen(rest) < sizeof ") S 1" || rest[2] == 'Z')
        return false;
    *member =
        (struct member){(int32_t)strtol(pid, NULL, 10), (int32_t)strtol(rest + 3, NULL, 10),
                        rest[2] == 'R' || rest[2] == 'D', text_after(name, "(proftop-keeper)"),
                        text_after(name, "(proftop-collect)")};
    return true;
}

static const struct member *find(const struct member *members, size_t count, int32_t pid) {
    for (size_t i = 0; i < count; i++)
        if (members[i].pid == pid)
            return &members[i];
    return NULL;
}

static bool is_orphaned(const struct member *members, size_t count, const struct member *keeper,
                        int32_t leaver) {
    return keeper && keeper->is_keeper &&
           (keeper->parent == leaver || !find(members, count, keeper->parent));
}

bool cgroup_count(const char *group, int32_t launcher, struct cgroup_counts *counts) {
    char path[PATH_BYTES];
    struct text_file list;
    struct member members[MAX_MEMBERS];
    size_t count = 0;
    *counts = (struct cgroup_counts){0};
    snprintf(path, sizeof path, ROOT "%s/cgroup.procs", group);
    if (!text_file_open(&list, path))
        return false;
    for (const char *line; count < MAX_MEMBERS && (line = text_file_line(&list));)
        count += read_member(&members[count], line);
    text_file_close(&list);
    int32_t own = (int32_t)kernel(SYS_getpid), leaver = own == launcher ? own : 0;
    for (const struct member *member = members; member < members + count; member++) {
        if (member->pid == own)
            continue;
        counts->others++;
        const struct member *parent = find(members, count, member->parent);
        bool is_helper = member->is_keeper || member->is_collector ||
                         (parent && (parent->is_keeper || parent->is_collector));
        counts->busy_hosts += member->is_busy && !is_helper && member->pid != launcher;
        counts->busy_helpers += member->is_busy && is_helper;
        counts->collectors += member->is_collector;
        counts->orphaned_keepers += is_orphaned(members, count, member, leaver);
        if (member->is_collector && is_orphaned(members, count, parent, leaver))
            counts->orphaned_collector = member->pid;
    }
    return true;
}

/* Moving a process needs write access to cgroup.procs in both groups. */
const char *cgroup_make_subgroup(const char *group) {
    SPARSE static char path[PATH_BYTES];
    snprintf(path, sizeof path, ROOT "%s/cgroup.procs", group);
    if (kernel_named(CPU_ACCESS(path, W_OK)) != 0)
        return NULL;
    snprintf(path, sizeof path, ROOT "%s/proftop", group);
    kernel_named(CPU_MKDIR(path, 0755));
    snprintf(path, sizeof path, ROOT "%s/proftop/cgroup.procs", group);
    return kernel_named(CPU_ACCESS(path, W_OK)) == 0 ? path : NULL;
}
