/* The cgroup readers, on made-up trees. */
#include "tests/unit/unit.h"

#include "core/base/clock.h"
#include "core/collect/kernel/cgroup.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

struct tree {
    char root[64];
    struct cgroup cgroup;
};

static struct tree plant(void) {
    struct tree tree = {"/tmp/proftop-cgroups-XXXXXX"};
    assert_non_null(mkdtemp(tree.root));
    return tree;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    return remove(path);
}

static void fell(struct tree *tree) {
    assert_int_equal(nftw(tree->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    array_free(&tree->cgroup.path);
}

static void put(const struct tree *tree, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", tree->root, name);
    for (char *slash = path + strlen(tree->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* Each "@" in `mounts` stands for the tree's root. */
static const struct cgroup *find(struct tree *tree, const char *controller, const char *cgroups,
                                 const char *mounts) {
    struct buffer table = {0};
    for (; *mounts; mounts++)
        buffer_add(&table, *mounts == '@' ? tree->root : mounts,
                   *mounts == '@' ? strlen(tree->root) : 1);
    cgroup_find(&tree->cgroup, controller, cgroups, buffer_text(&table));
    array_free(&table);
    return &tree->cgroup;
}

static const char unified[] = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                              "2 1 0:26 / @/c\\040g rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(cgroup_memory_is_that_of_the_level_with_least_room) {
    struct tree tree = plant();
    put(&tree, "c g/a/b:c/memory.max", "max\n");
    put(&tree, "c g/a/b:c/memory.high", "max\n");
    put(&tree, "c g/a/b:c/memory.current", "100\n");
    put(&tree, "memory.max", "1\n");
    const struct cgroup *cgroup = find(&tree, "memory", "0::/a/b:c\n", unified);
    assert_int_equal(cgroup_read_memory(cgroup).limit, 0);

    put(&tree, "c g/a/memory.max", "1000\n");
    put(&tree, "c g/a/memory.current", "900\n");
    put(&tree, "c g/a/memory.stat", "file 99\ninactive_file 20\nactive_file 30\n");
    put(&tree, "c g/a/b:c/memory.max", "500\n");
    struct cgroup_memory memory = cgroup_read_memory(cgroup);
    assert_memory_equal(&memory, (&(struct cgroup_memory){1000, 900, 50}), sizeof memory);

    put(&tree, "c g/a/b:c/memory.high", "120\n");
    memory = cgroup_read_memory(cgroup);
    assert_memory_equal(&memory, (&(struct cgroup_memory){120, 100, 0}), sizeof memory);
    fell(&tree);
}

TEST(cgroup_room_for_tasks_is_that_of_the_fullest_level) {
    struct tree tree = plant();
    put(&tree, "c g/a/b/pids.max", "max\n");
    put(&tree, "c g/a/b/pids.current", "10\n");
    const struct cgroup *cgroup = find(&tree, "pids", "0::/a/b\n", unified);
    assert_int_equal(cgroup_read_task_room(cgroup), -1);
    put(&tree, "c g/a/b/pids.max", "100\n");
    assert_int_equal(cgroup_read_task_room(cgroup), 90);
    put(&tree, "c g/a/pids.max", "500\n");
    put(&tree, "c g/a/pids.current", "501\n");
    assert_int_equal(cgroup_read_task_room(cgroup), 0);
    fell(&tree);
}

TEST(cgroup_quota_may_be_an_ancestors_or_out_of_sight) {
    struct tree tree = plant();
    put(&tree, "c g/a/b/cpu.max", "max 100000\n");
    put(&tree, "c g/a/b/cpu.stat", "nr_periods 0\nnr_throttled 0\nthrottled_usec 0\n");
    put(&tree, "c g/a/b/cpu.stat.local", "throttled_usec 6\n");
    const struct cgroup *cgroup = find(&tree, "cpu", "0::/a/b\n", unified);
    struct cgroup_cpu cpu = cgroup_read_cpu(cgroup);
    assert_memory_equal(&cpu, (&(struct cgroup_cpu){0, 0, 0, 6000}), sizeof cpu);

    put(&tree, "c g/a/cpu.max", "25000 50000\n");
    put(&tree, "c g/a/cpu.stat",
        "usage_usec 9\nnr_periods 40\nnr_throttled 10\nthrottled_usec 7\n");
    cpu = cgroup_read_cpu(cgroup);
    assert_memory_equal(&cpu, (&(struct cgroup_cpu){SECOND / 2, 40, 10, 7000}), sizeof cpu);
    fell(&tree);
}

TEST(cgroup_namespace_shows_its_root_and_nothing_outside) {
    struct tree tree = plant();
    put(&tree, "c g/memory.max", "4096\n");
    put(&tree, "other/memory.max", "1\n");
    assert_int_equal(cgroup_read_memory(find(&tree, "memory", "0::/\n", unified)).limit, 4096);
    assert_int_equal(cgroup_read_memory(find(&tree, "memory", "0::/../other\n", unified)).limit, 0);
    /* A mount from before the namespace: which of its folders is ours cannot be told. */
    const char *outer = "2 1 0:26 /../.. @/c\\040g rw - cgroup2 none rw\n";
    assert_int_equal(cgroup_read_memory(find(&tree, "memory", "0::/\n", outer)).limit, 0);
    assert_int_equal(cgroup_read_memory(find(&tree, "memory", "", "")).limit, 0);
    fell(&tree);
}

TEST(cgroup_version_1_is_read_beside_an_empty_version_2) {
    const char *cgroups = "5:cpuset:/x\n4:memory:/docker/id\n3:cpu,cpuacct:/docker/id/job\n0::/\n";
    const char *mounts = "1 0 0:1 / @/cpuset rw - cgroup cgroup rw,cpuset\n"
                         "2 0 0:2 /docker/id @/memory rw - cgroup cgroup rw,memory\n"
                         "3 0 0:3 /docker/i @/wrong rw - cgroup cgroup rw,cpu,cpuacct\n"
                         "3 0 0:3 /docker/id @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                         "4 0 0:4 / @/unified rw - cgroup2 cgroup2 rw\n";
    struct tree tree = plant();
    put(&tree, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(&tree, "memory/memory.usage_in_bytes", "300\n");
    put(&tree, "memory/memory.stat", "hierarchical_memory_limit 9223372036854771712\n");
    assert_int_equal(cgroup_read_memory(find(&tree, "memory", cgroups, mounts)).limit, 0);
    put(&tree, "memory/memory.stat",
        "active_file 1\nhierarchical_memory_limit 800\ntotal_inactive_file 5\ntotal_active_file "
        "6\n");
    struct cgroup_memory memory = cgroup_read_memory(&tree.cgroup);
    assert_memory_equal(&memory, (&(struct cgroup_memory){800, 300, 11}), sizeof memory);

    put(&tree, "cpu/job/cpu.cfs_quota_us", "-1\n");
    put(&tree, "cpu/cpu.cfs_quota_us", "200000\n");
    put(&tree, "cpu/cpu.cfs_period_us", "100000\n");
    put(&tree, "cpu/cpu.stat", "nr_periods 8\nnr_throttled 2\nthrottled_time 123\n");
    struct cgroup_cpu cpu = cgroup_read_cpu(find(&tree, "cpu", cgroups, mounts));
    assert_memory_equal(&cpu, (&(struct cgroup_cpu){2 * SECOND, 8, 2, 123}), sizeof cpu);
    fell(&tree);
}
