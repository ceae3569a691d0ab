#include "core/collect/targets/fd_files.h"

#include "core/base/text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_link(const char *path, struct fd_link *link) {
    ssize_t got = readlink(path, link->text, sizeof link->text - 1);
    link->text[got > 0 ? got : 0] = '\0';
    return got > 0;
}

bool fd_read_link(pid_t task, int fd, struct fd_link *link) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", task, fd);
    return read_link(path, link);
}

bool fd_read_directory(pid_t task, struct fd_link *link) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/cwd", task);
    return read_link(path, link);
}

uint64_t fd_link_inode(const char *link, const char *kind) {
    size_t length = strlen(kind);
    return text_starts_with(link, kind) && text_starts_with(link + length, ":[")
               ? strtoull(link + length + 2, NULL, 10)
               : 0;
}

bool fd_link_is_device(const char *link) {
    return (text_starts_with(link, "/dev/") && !text_starts_with(link, "/dev/shm/")) ||
           text_starts_with(link, "/proc/") || text_starts_with(link, "/sys/");
}

mode_t fd_access(pid_t task, int fd) {
    char path[48];
    struct stat link;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", task, fd);
    return lstat(path, &link) == 0 ? link.st_mode & (S_IRUSR | S_IWUSR) : 0;
}

bool fd_read_info(pid_t task, int fd, struct buffer *text) {
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    return proc_read_file(task, name, text);
}

int64_t fd_info_number(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? (int64_t)strtoull(at + strlen(label), NULL, 10) : 0;
}

int64_t fd_count(pid_t task) {
    char path[48];
    struct stat folder;
    snprintf(path, sizeof path, "/proc/%d/fd", task);
    if (stat(path, &folder) == 0 && folder.st_size)
        return folder.st_size;
    struct buffer status = {0};
    int64_t size =
        proc_read_file(task, "status", &status) ? fd_info_number(status.items, "\nFDSize:") : 0;
    array_free(&status);
    return size;
}

bool fd_read_process_name(pid_t pid, char name[PROCESS_NAME_BYTES]) {
    struct buffer text = {0};
    bool is_read = pid > 0 && proc_read_file(pid, "comm", &text) && text.count;
    snprintf(name, PROCESS_NAME_BYTES, "%.*s", is_read ? (int)text.count - 1 : 0,
             buffer_text(&text));
    array_free(&text);
    return is_read;
}
