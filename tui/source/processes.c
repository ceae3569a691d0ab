#include "tui/source/processes.h"

#include "core/base/file.h"
#include "core/base/seccomp_trial.h"
#include "core/base/text.h"
#include "probes/protocol/newer_linux.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 64 << 20 };

bool processes_read(pid_t pid, const char *name, struct buffer *contents) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    if (file_read_all(path, contents, MAX_FILE_BYTES))
        return true;
    contents->count = 0;
    buffer_add_text(contents, "");
    return false;
}

static bool parse_stat(const char *line, struct process_info *info) {
    const char *name = strchr(line, '('), *end = strrchr(line, ')');
    uint64_t user_ticks, system_ticks;
    char state;
    if (!name || !end ||
        sscanf(end,
               ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64
               " %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
               &state, &info->parent, &user_ticks, &system_ticks, &info->rss_pages) != 5)
        return false;
    snprintf(info->name, sizeof info->name, "%.*s", (int)(end - name - 1), name + 1);
    info->cpu_ticks = user_ticks + system_ticks;
    return state != 'X';
}

bool processes_inspect(pid_t pid, struct process_info *info) {
    char folder[32];
    struct stat status;
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    if (stat(folder, &status) != 0)
        return false;
    *info = (struct process_info){.pid = pid, .user = status.st_uid};
    struct buffer line = {0};
    bool is_read = processes_read(pid, "stat", &line) && parse_stat(line.items, info);
    array_free(&line);
    return is_read;
}

void processes_list(process_list *list) {
    list->count = 0;
    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct process_info info;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && processes_inspect(pid, &info))
            array_push(list, info);
    }
    closedir(folder);
}

int processes_open_pidfd(pid_t pid) {
    return seccomp_trial_survives(SYS_pidfd_open) ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

bool processes_has_ended(pid_t pid, int pidfd) {
    return pidfd >= 0 ? poll(&(struct pollfd){pidfd, POLLIN}, 1, 0) == 1
                      : kill(pid, 0) != 0 && errno == ESRCH;
}

bool processes_is_collector(const struct process_info *info) {
    /* The kernel keeps 15 bytes of a name. */
    return text_starts_with(info->name, "proftop-collect");
}

static const char *next_word(const struct buffer *words, const char *word) {
    word = word ? word + strlen(word) + 1 : words->items;
    return word < words->items + words->count ? word : NULL;
}

const char *processes_collector_socket(pid_t collector, struct buffer *scratch) {
    processes_read(collector, "cmdline", scratch);
    for (const char *word = NULL; (word = next_word(scratch, word));)
        if (strcmp(word, "--socket") == 0)
            return next_word(scratch, word);
    return NULL;
}

const char *processes_variable(pid_t pid, const char *name, struct buffer *scratch) {
    processes_read(pid, "environ", scratch);
    for (const char *word = NULL; (word = next_word(scratch, word));)
        if (text_starts_with(word, name) && word[strlen(name)] == '=')
            return word + strlen(name) + 1;
    return NULL;
}
