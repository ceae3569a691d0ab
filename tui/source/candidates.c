#include "tui/source/candidates.h"

#include "core/base/clock.h"
#include "core/base/json.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "tui/source/processes.h"
#include "tui/source/sockets.h"

#include <dirent.h>
#include <poll.h>
#include <unistd.h>

enum { WATCH_MS = 100, GREETING_MS = 200, MAX_PROCESSES = 200 };

static bool is_listed(const candidates *list, pid_t pid) {
    array_each (candidate, list)
        if (candidate->pid == pid)
            return true;
    return false;
}

static void describe(struct candidate *candidate, const char *name) {
    struct buffer command = {0};
    processes_read(candidate->pid, "cmdline", &command);
    while (command.count && array_last(&command) == '\0')
        command.count--;
    array_each (byte, &command)
        *byte = *byte ?: ' ';
    text_clean(candidate->name, sizeof candidate->name, name, strlen(name));
    text_clean(candidate->command, sizeof candidate->command, command.items, command.count);
    array_free(&command);
}

/* Returns NULL where no collector answers. */
static cJSON *read_greeting(const char *socket) {
    char line[1024] = "";
    int fd = sockets_connect(socket);
    if (fd < 0)
        return NULL;
    bool has_spoken = poll(&(struct pollfd){fd, POLLIN}, 1, GREETING_MS) == 1 &&
                      read(fd, line, sizeof line - 1) > 0;
    close(fd);
    line[strcspn(line, "\n")] = '\0';
    return has_spoken ? json_parse_object(line, strlen(line)) : NULL;
}

static void add_socket(candidates *list, const char *socket) {
    if (!socket || strlen(socket) > SOCKET_PATH_LIMIT)
        return;
    array_each (listed, list)
        if (strcmp(listed->socket, socket) == 0)
            return;
    cJSON *greeting = read_greeting(socket);
    struct candidate candidate = {.pid = (pid_t)json_integer(greeting, "pid")};
    if (candidate.pid > 0) {
        memcpy(candidate.socket, socket, strlen(socket));
        describe(&candidate, json_text(greeting, "name"));
        array_push(list, candidate);
    }
    cJSON_Delete(greeting);
}

static void add_folder(candidates *list, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    struct buffer socket = {0};
    for (const struct dirent *entry; (entry = readdir(folder)); socket.count = 0) {
        buffer_format(&socket, "%s/%s", path, entry->d_name);
        if (text_ends_with(entry->d_name, ".sock"))
            add_socket(list, socket.items);
    }
    array_free(&socket);
    closedir(folder);
}

static void add_sockets(candidates *list, const process_list *all) {
    struct path_text folder;
    for (size_t choice = 0; choice < SOCKET_FOLDERS; choice++)
        if (sockets_folder(choice, geteuid(), &folder))
            add_folder(list, folder.text);
    struct buffer scratch = {0};
    array_each (info, all)
        if (info->user == geteuid() && processes_is_collector(info))
            add_socket(list, processes_collector_socket(info->pid, &scratch));
    array_free(&scratch);
}

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return ORDER(!a->socket[0], !b->socket[0]) ?: ORDER(b->cpu_percent, a->cpu_percent)
               ?: ORDER(b->rss_bytes, a->rss_bytes) ?: ORDER(a->pid, b->pid);
}

/* Leaves out proftop itself, and kernel threads and zombies, which have no memory. */
static bool is_worth_attaching(const struct process_info *info) {
    return info->user == geteuid() && info->rss_pages && !text_starts_with(info->name, "proftop");
}

static void measure(struct candidate *candidate, const struct map *ticks_before, int64_t since) {
    struct process_info info;
    uint64_t before = map_get(ticks_before, (uint64_t)candidate->pid);
    if (!processes_inspect(candidate->pid, &info))
        return;
    candidate->rss_bytes = info.rss_pages * (size_t)sysconf(_SC_PAGESIZE);
    if (before && info.cpu_ticks >= before)
        candidate->cpu_percent =
            percent((int64_t)(info.cpu_ticks + 1 - before) * SECOND / sysconf(_SC_CLK_TCK),
                    clock_now() - since);
}

void candidates_list(candidates *list) {
    process_list all = {0};
    struct map ticks_before = {0}; /* One more than each count, since a map holds no zero. */
    int64_t since = clock_now();
    processes_list(&all);
    list->count = 0;
    add_sockets(list, &all);
    size_t socket_count = list->count;
    array_each (info, &all) {
        map_set(&ticks_before, (uint64_t)info->pid, info->cpu_ticks + 1);
        if (is_worth_attaching(info) && !is_listed(list, info->pid)) {
            array_push(list, (struct candidate){.pid = info->pid});
            describe(&array_last(list), info->name);
        }
    }
    poll(NULL, 0, clock_timeout_ms(since + WATCH_MS * MILLISECOND));
    array_each (candidate, list)
        measure(candidate, &ticks_before, since);
    array_sort(list, compare_candidates);
    list->count = MIN(list->count, socket_count + MAX_PROCESSES);
    map_free(&ticks_before);
    array_free(&all);
}
