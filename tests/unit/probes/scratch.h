/* A folder for one test's files. */
#pragma once

#include "tests/unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct scratch {
    char folder[64], path[PATH_MAX];
};

static inline void scratch_open(struct scratch *scratch) {
    *scratch = (struct scratch){"/tmp/proftop-unit-XXXXXX"};
    assert_non_null(mkdtemp(scratch->folder));
}

/* Makes the folders on the way too. The path is valid until the next call. */
static inline const char *scratch_write(struct scratch *scratch, const char *name,
                                        const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch->folder, name);
    for (char *slash = path + strlen(scratch->folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    return memcpy(scratch->path, path, sizeof path);
}

static inline int scratch_remove(const char *path, const struct stat *status, int kind,
                                 struct FTW *place) {
    return remove(path);
}

static inline void scratch_close(const struct scratch *scratch) {
    assert_int_equal(nftw(scratch->folder, scratch_remove, 16, FTW_DEPTH | FTW_PHYS), 0);
}
