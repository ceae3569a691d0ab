#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct model model;
    model_init(&model, MODEL_VIEWER_BUDGET);
    if (exercise_reader(perf_script_reader.read, &model, data, size))
        exercise_model(&model, map_hash(data, size));
    model_free(&model);
    return 0;
}
