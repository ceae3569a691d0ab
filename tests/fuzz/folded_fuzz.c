/* Goes in by load_file, so this also covers gzip and telling the formats apart. */
#include "core/base/file.h"
#include "core/formats/load.h"
#include "tests/fuzz/exercise.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (!file_write_all(fd, data, size))
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct model model;
    model_init(&model, MODEL_VIEWER_BUDGET);
    if (load_file(&model, path, &(struct error){0}))
        exercise_model(&model, map_hash(data, size));
    model_free(&model);
    close(fd);
    return 0;
}
