#include "core/collect/targets/holders.h"

#include "core/base/text.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

/* Pipes and lock files are mostly opened early, so only a process's first descriptors are read. */
enum { MAX_FDS_SWEPT = 1024, MAX_FDS_OF_CHILD = 64, MAX_CHILDREN = 8, MAX_GENERATIONS = 4 };
enum { MAX_SEARCHES = 1 << 16, MAX_SIGHTINGS = 1 << 18 };

/* A holder is checked, and its name read again, after a quarter of the time that it has been known,
 * since it is a new child that is likely to make an exec. */
enum { AGE_PER_CHECK = 4 };
#define MAX_CHECK_PAUSE SECOND

static uint64_t key_of(const char *link, enum holder_role role) {
    return map_hash(link, strlen(link)) + role;
}

static uint64_t lock_key(const char *lock, size_t size) {
    return map_hash(lock, size) + HOLDS_LOCK;
}

static uint64_t key_of_wanted(const struct wanted_holder *wanted) {
    return wanted->role == HOLDS_LOCK ? lock_key(wanted->lock, strlen(wanted->lock))
                                      : key_of(wanted->link, wanted->role);
}

static bool has_lock(pid_t pid, int fd, const char *lock) {
    struct buffer info = {0}, line = {0};
    buffer_format(&line, " %s\n", lock);
    bool is_held = fd_read_info(pid, fd, &info) && strstr(info.items, line.items);
    array_free(&info);
    array_free(&line);
    return is_held;
}

static bool is_wanted(pid_t pid, int fd, const char *link, const struct wanted_holder *wanted) {
    if (strcmp(link, wanted->link) != 0)
        return false;
    if (wanted->role == HOLDS_LOCK)
        return has_lock(pid, fd, wanted->lock);
    return wanted->role == HOLDS_SOCKET ||
           fd_access(pid, fd) & (wanted->role == HOLDS_READ_END ? S_IRUSR : S_IWUSR);
}

static pid_t parent_of(pid_t pid) {
    struct task_stat stat;
    return pid > 1 && proc_read_stat_of(pid, pid, &stat) ? stat.parent : 0;
}

static bool is_descendant(struct holder_search *search, const struct lookup *lookup) {
    pid_t pid = search->pid, asker = lookup->process->proc_pid;
    if (search->judged_pid != pid || search->judged_for != asker) {
        search->judged_pid = pid;
        search->judged_for = asker;
        for (int generation = 0; generation < MAX_GENERATIONS && pid != asker; generation++)
            pid = parent_of(pid);
        search->is_descendant = pid == asker && search->pid != asker;
    }
    return search->is_descendant;
}

/* Where it holds what is wanted, the search is over. */
static bool try_descriptor(pid_t pid, int fd, const struct wanted_holder *wanted,
                           struct holder_search *search) {
    struct fd_link link;
    if (!pid || !fd_read_link(pid, fd, &link) || !is_wanted(pid, fd, link.text, wanted) ||
        !fd_read_process_name(pid, search->name))
        return false;
    search->pid = pid;
    search->fd = fd;
    return true;
}

typedef ARRAY(int) numbers;

/* The names in a folder that are numbers, in the kernel's order, which is rising. */
static void list_numbers(const char *path, size_t limit, numbers *list) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; list->count < limit && (entry = readdir(folder));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            array_push(list, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

static numbers list_descriptors(pid_t pid, size_t limit) {
    char path[32];
    numbers fds = {0};
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    list_numbers(path, limit, &fds);
    return fds;
}

static bool try_process(pid_t pid, const struct wanted_holder *wanted,
                        struct holder_search *search) {
    numbers fds = list_descriptors(pid, MAX_FDS_OF_CHILD);
    bool is_found = false;
    for (size_t i = 0; i < fds.count && !is_found; i++)
        is_found = try_descriptor(pid, fds.items[i], wanted, search);
    array_free(&fds);
    return is_found;
}

/* A shell passes its descriptors to the command that it runs, which is the one to name. So the
 * furthest descendant counts. */
static bool try_descendants(pid_t pid, pid_t tid, const struct wanted_holder *wanted,
                            struct holder_search *search) {
    bool is_found = false, has_heir = true;
    for (int generation = 0; generation < MAX_GENERATIONS && has_heir; generation++) {
        pids children = {0};
        proc_list_children(pid, tid, &children);
        has_heir = false;
        for (size_t i = 0; i < MIN(children.count, MAX_CHILDREN) && !has_heir; i++)
            has_heir = try_process(children.items[children.count - 1 - i], wanted, search);
        array_free(&children);
        is_found |= has_heir;
        pid = tid = search->pid;
    }
    return is_found;
}

/* In a shell's pipeline the other end is a sibling's. */
static bool try_family_of(pid_t parent, const struct wanted_holder *wanted,
                          struct holder_search *search) {
    return parent > 1 &&
           (try_descendants(parent, parent, wanted, search) || try_process(parent, wanted, search));
}

/* The two ends of a new pipe or pair usually have neighbouring numbers. */
static bool try_likely_places(const struct lookup *lookup, const struct wanted_holder *wanted,
                              struct holder_search *search) {
    pid_t pid = lookup->process->proc_pid;
    return (wanted->suspect > 0 && try_process(wanted->suspect, wanted, search)) ||
           try_descendants(pid, lookup->task, wanted, search) ||
           (lookup->task != pid && try_descendants(pid, pid, wanted, search)) ||
           try_descriptor(pid, wanted->own_fd + 1, wanted, search) ||
           try_descriptor(pid, wanted->own_fd - 1, wanted, search) ||
           try_family_of(parent_of(pid), wanted, search);
}

static void note_sighting(struct holders *holders, uint64_t key, pid_t pid, int fd) {
    if (!map_get(&holders->sightings, key) && holders->sightings.count < MAX_SIGHTINGS)
        map_set(&holders->sightings, key, map_pair((uint32_t)pid, (uint32_t)fd));
}

/* Such a line ends in the file and the range: "lock:\t1: FLOCK ADVISORY WRITE 7 fe:00:12 0 EOF". */
static void note_locks(struct holders *holders, pid_t pid, int fd) {
    enum { FIELDS_OF_A_LOCK = 3 };
    struct buffer info = {0};
    char *rest = fd_read_info(pid, fd, &info) ? info.items : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *end = line + strlen(line), *at = end;
        for (int field = 0; at && field < FIELDS_OF_A_LOCK; field++)
            at = memrchr(line, ' ', (size_t)(at - line));
        if (at && text_starts_with(line, "lock:"))
            note_sighting(holders, lock_key(at + 1, (size_t)(end - at - 1)), pid, fd);
    }
    array_free(&info);
}

static void sweep_process(struct holders *holders, pid_t pid) {
    numbers fds = list_descriptors(pid, MAX_FDS_SWEPT);
    array_each (fd, &fds) {
        struct fd_link link;
        if (!fd_read_link(pid, *fd, &link))
            continue;
        bool is_wanted_path = map_get(&holders->wanted_paths, key_of(link.text, 0));
        mode_t access =
            is_wanted_path || fd_link_inode(link.text, "pipe") ? fd_access(pid, *fd) : 0;
        if (fd_link_inode(link.text, "socket"))
            note_sighting(holders, key_of(link.text, HOLDS_SOCKET), pid, *fd);
        if (access & S_IRUSR)
            note_sighting(holders, key_of(link.text, HOLDS_READ_END), pid, *fd);
        if (access & S_IWUSR)
            note_sighting(holders, key_of(link.text, HOLDS_WRITE_END), pid, *fd);
        if (is_wanted_path)
            note_locks(holders, pid, *fd);
    }
    array_free(&fds);
}

/* Sweeps one more process. The newest come first: of all that inherited a descriptor, the newest is
 * likeliest to be using it. */
static void advance_sweep(struct holders *holders) {
    if (!holders->unswept.count) {
        numbers all = {0};
        holders->sweep_began_at = clock_now();
        list_numbers("/proc", SIZE_MAX, &all);
        array_append(&holders->unswept, all.items, all.count);
        array_free(&all);
        map_clear(&holders->sightings);
    }
    if (holders->unswept.count)
        sweep_process(holders, holders->unswept.items[--holders->unswept.count]);
    if (!holders->unswept.count)
        holders->swept_since = holders->sweep_began_at;
}

static bool try_sighting(struct holders *holders, const struct wanted_holder *wanted,
                         struct holder_search *search) {
    uint64_t key = key_of_wanted(wanted), place = map_get(&holders->sightings, key);
    if (!place || try_descriptor((pid_t)(place >> 32), (int)(uint32_t)place, wanted, search))
        return place;
    map_remove(&holders->sightings, key);
    return false;
}

/* One that was not found, as another user's process never is, is looked for ever less often. */
static void search_on(struct holders *holders, struct lookup *lookup,
                      const struct wanted_holder *wanted, struct holder_search *search) {
    int64_t now = clock_now();
    bool is_over = search->missed_at && holders->swept_since >= search->missed_at;
    int64_t pause = MAX(AGE_PER_CHECK * (search->missed_at - search->began_at), TICK_INTERVAL);
    if (!search->missed_at || (is_over && now - search->missed_at > pause)) {
        if (!lookup_may_spend(lookup, &lookup->budgets->searches))
            return;
        int64_t began = budget_clock();
        bool is_found = try_likely_places(lookup, wanted, search);
        budget_charge(&lookup->budgets->searches, began);
        if (is_found)
            return;
        search->missed_at = now;
        if (wanted->link[0] == '/')
            map_set(&holders->wanted_paths, key_of(wanted->link, 0), 1);
    }
    while (!try_sighting(holders, wanted, search) && holders->swept_since < search->missed_at &&
           lookup_may_spend(lookup, &lookup->budgets->searches)) {
        int64_t began = budget_clock();
        advance_sweep(holders);
        budget_charge(&lookup->budgets->searches, began);
    }
}

/* While a search is young, a child that holds it may yet start the command that will use it. */
static void check_holder(const struct lookup *lookup, const struct wanted_holder *wanted,
                         struct holder_search *search, int64_t now) {
    if (!try_descriptor(search->pid, search->fd, wanted, search))
        *search = (struct holder_search){.began_at = now};
    else if (wanted->role != HOLDS_LOCK && is_descendant(search, lookup) &&
             now - search->began_at < MAX_CHECK_PAUSE)
        try_descendants(search->pid, search->pid, wanted, search);
    search->checked_at = now;
}

struct holder holders_find(struct holders *holders, struct lookup *lookup,
                           const struct wanted_holder *wanted) {
    if (holders->searches.count >= MAX_SEARCHES) {
        holders->searches.count = 0;
        map_clear(&holders->positions);
        map_clear(&holders->wanted_paths);
    }
    int64_t now = clock_now();
    struct holder_search *search =
        map_item(&holders->positions, &holders->searches, key_of_wanted(wanted),
                 (struct holder_search){.began_at = now, .checked_at = now});
    int64_t longest = wanted->role == HOLDS_LOCK ? TICK_INTERVAL : MAX_CHECK_PAUSE;
    if (search->pid &&
        now - search->checked_at > MIN((now - search->began_at) / AGE_PER_CHECK, longest))
        check_holder(lookup, wanted, search, now);
    if (!search->pid)
        search_on(holders, lookup, wanted, search);
    struct holder holder = {search->pid, .is_descendant = is_descendant(search, lookup)};
    memcpy(holder.name, search->name, sizeof holder.name);
    return holder;
}

void holders_free(struct holders *holders) {
    array_free(&holders->searches);
    array_free(&holders->unswept);
    map_free(&holders->positions);
    map_free(&holders->wanted_paths);
    map_free(&holders->sightings);
}
