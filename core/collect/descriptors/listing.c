#include "core/collect/descriptors/listing.h"

#include "core/collect/targets/fd_files.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_numbers(const char *path, fd_numbers *numbers) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry;
         numbers->count < LISTING_MAX_DESCRIPTORS && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            array_push(numbers, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return true;
}

static int64_t size_of(const char *path) {
    struct stat folder;
    return stat(path, &folder) == 0 && folder.st_size > 0 ? folder.st_size : LISTING_UNKNOWN;
}

/* Tried on our own descriptors, since a version says little of a patched or emulated kernel. */
static bool size_is_count(void) {
    static enum { UNTRIED, HOLDS, FAILS } verdict;
    if (verdict == UNTRIED) {
        fd_numbers own = {0};
        /* The listing has one more: its own. */
        bool holds = read_numbers("/proc/self/fd", &own) &&
                     size_of("/proc/self/fd") == (int64_t)own.count - 1;
        verdict = holds ? HOLDS : FAILS;
        array_free(&own);
    }
    return verdict == HOLDS;
}

int64_t listing_count(pid_t task) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", task);
    return size_is_count() ? size_of(path) : LISTING_UNKNOWN;
}

bool listing_read(pid_t task, fd_numbers *numbers) {
    char path[32], program;
    snprintf(path, sizeof path, "/proc/%d/fd", task);
    if (!read_numbers(path, numbers))
        return false;
    /* A task that exits gives up its memory, and so this link, before its descriptors. */
    snprintf(path, sizeof path, "/proc/%d/exe", task);
    return readlink(path, &program, 1) > 0;
}

int64_t listing_limit(pid_t task) {
    struct buffer limits = {0};
    int64_t limit = proc_read_file(task, "limits", &limits)
                        ? fd_info_number(buffer_text(&limits), "\nMax open files")
                        : 0;
    array_free(&limits);
    return limit;
}
