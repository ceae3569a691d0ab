#include "core/incidents/folder.h"

#include "core/base/clock.h"
#include "core/base/clock_time.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RECORDING ".proftop"
#define TEXT ".txt"
#define TWO_DIGITS "[0-9][0-9]"
#define OUR_NAME                                                                      \
    TWO_DIGITS TWO_DIGITS "-" TWO_DIGITS "-" TWO_DIGITS "T" TWO_DIGITS "-" TWO_DIGITS \
                          "-" TWO_DIGITS "-+([a-z0-9._-])-+([0-9])"
/* What a writer that was killed leaves: see atomic_file_open. */
#define TEMPORARY_NAME ".proftop-+([0-9])-+([0-9a-f]).tmp"

enum { STALE_TEMPORARY_SECONDS = 3600 };

struct kept {
    char *stem; /* Its path, without the extension. */
    int64_t written, bytes;
};

typedef ARRAY(struct kept) kept_list;

static bool exists(const char *stem, const char *extension) {
    struct buffer path = {0};
    buffer_format(&path, "%s%s", stem, extension);
    bool is_there = lstat(path.items, &(struct stat){0}) == 0;
    array_free(&path);
    return is_there;
}

void folder_name_recording(const char *folder, int64_t clock_time, const char *kind, int32_t pid,
                           struct buffer *path) {
    for (;; clock_time += 1000) {
        struct clock_text time = clock_time_of_day(clock_time, CLOCK_SECONDS);
        /* scp and tar take what comes before a colon for a host. */
        for (char *colon; (colon = strchr(time.text, ':'));)
            *colon = '-';
        path->count = 0;
        buffer_format(path, "%s/%sT%s-%s-%d", folder, clock_time_date(clock_time).text, time.text,
                      kind, pid);
        if (!exists(path->items, RECORDING) && !exists(path->items, TEXT))
            break;
    }
    buffer_add_text(path, RECORDING);
}

static bool is_own_file(const char *path, struct stat *status) {
    return lstat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

static void note_file(kept_list *list, const char *path, const struct stat *status) {
    size_t length = (size_t)(strrchr(path, '.') - path);
    array_each (kept, list)
        if (strlen(kept->stem) == length && memcmp(kept->stem, path, length) == 0) {
            kept->bytes += status->st_size;
            return;
        }
    array_push(list, (struct kept){memory_copy_text(path),
                                   status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec,
                                   status->st_size});
    array_last(list).stem[length] = '\0';
}

/* Not by name alone: local time goes back an hour each autumn. */
static int compare_age(const void *left, const void *right) {
    const struct kept *a = left, *b = right;
    return ORDER(a->written, b->written) ?: strcmp(a->stem, b->stem);
}

static void list_ours(const char *folder, DIR *entries, kept_list *list) {
    struct buffer path = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(entries)); path.count = 0) {
        buffer_format(&path, "%s/%s", folder, entry->d_name);
        if (fnmatch(OUR_NAME "@(" RECORDING "|" TEXT ")", entry->d_name, FNM_EXTMATCH) == 0 &&
            is_own_file(path.items, &status))
            note_file(list, path.items, &status);
        else if (fnmatch(TEMPORARY_NAME, entry->d_name, FNM_EXTMATCH) == 0 &&
                 is_own_file(path.items, &status) &&
                 time(NULL) - status.st_mtime > STALE_TEMPORARY_SECONDS)
            unlink(path.items);
    }
    array_free(&path);
    array_sort(list, compare_age);
}

static void remove_own(const char *stem, const char *extension) {
    struct buffer path = {0};
    buffer_format(&path, "%s%s", stem, extension);
    if (is_own_file(path.items, &(struct stat){0}))
        unlink(path.items);
    array_free(&path);
}

/* Keeps within the bounds, with room for one more of `bytes` unless that is 0. Where that would
 * not fit even alone, nothing is removed for it. */
static bool make_room(const char *folder, struct folder_bounds bounds, int64_t bytes,
                      struct error *error) {
    if (bytes > bounds.bytes)
        return fail(error, "its recording is larger than the folder's limit of %s",
                    units_format((double)bounds.bytes, "bytes").text);
    DIR *entries = file_make_folder(folder) ? opendir(folder) : NULL;
    if (!entries)
        return fail(error, "cannot use the folder %s: %s", folder, strerror(errno));
    kept_list list = {0};
    list_ours(folder, entries, &list);
    closedir(entries);
    int64_t ours = 0, lacking = 0;
    array_each (kept, &list)
        ours += kept->bytes;
    /* Some file systems have no size, and say that nothing is free. */
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_blocks)
        lacking = 2 * bytes - (int64_t)(disk.f_bavail * disk.f_frsize);
    bool fits = lacking <= ours;
    size_t count = list.count + (bytes > 0);
    array_each (kept, &list) {
        if (fits && (count > bounds.incidents || ours + bytes > bounds.bytes || lacking > 0)) {
            remove_own(kept->stem, RECORDING);
            remove_own(kept->stem, TEXT);
            count--;
            ours -= kept->bytes;
            lacking -= kept->bytes;
        }
        free(kept->stem);
    }
    array_free(&list);
    return fits || fail(error, "the disk of %s is full, or nearly", folder);
}

bool folder_store(const char *folder, struct folder_bounds bounds, const char *path,
                  const struct buffer *recording, const struct buffer *text, struct error *error) {
    if (!make_room(folder, bounds, (int64_t)(recording->count + text->count), error))
        return false;
    struct buffer text_path = {0};
    buffer_format(&text_path, "%.*s" TEXT, (int)(strlen(path) - strlen(RECORDING)), path);
    /* Scripts wait for the recording, so it comes last. */
    bool has_text = file_save(text_path.items, text, error);
    bool is_saved = has_text && file_save(path, recording, error);
    if (has_text && !is_saved)
        unlink(text_path.items);
    array_free(&text_path);
    /* Another program's writer may have counted on the same room. */
    if (is_saved)
        make_room(folder, bounds, 0, &(struct error){0});
    /* Without the file's name, a failure that repeats is one notice. */
    return is_saved ||
           fail(error, "cannot write in %s%s", folder, strrchr(error->message, ':') ?: "");
}
