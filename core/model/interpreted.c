#include "core/model/interpreted.h"

#include "core/base/buffer.h"
#include "core/base/text.h"

#define SEPARATOR " in "

module_id interpreted_add_module(struct model *model, const char *language,
                                 const char *interpreter) {
    struct buffer path = {0};
    buffer_format(&path, "[%s" SEPARATOR "%s]", language, interpreter ?: "the program");
    struct module module = {.path = names_intern(&model->names, path.items)};
    array_free(&path);
    return frames_add_module(&model->frames, module);
}

static const char *path_of(const struct model *model, frame_id frame) {
    return model_text(model,
                      model->frames.modules.items[model->frames.all.items[frame].module].path);
}

/* The interpreter's file name and the closing bracket; NULL for a native frame. */
static const char *interpreter_of(const struct model *model, frame_id frame) {
    const char *path = path_of(model, frame);
    const char *separator = *path == '[' ? strstr(path, SEPARATOR) : NULL;
    return separator && text_ends_with(path, "]") ? separator + strlen(SEPARATOR) : NULL;
}

bool frame_is_interpreted(const struct model *model, frame_id frame) {
    return interpreter_of(model, frame);
}

size_t interpreted_stack_frames(const struct model *model, stack_id stack, frame_id *frames) {
    size_t depth = stacks_frames(&model->stacks, stack, frames), kept = 0;
    const char *interpreter = NULL;
    for (size_t i = 0; i < depth && !interpreter; i++)
        interpreter = interpreter_of(model, frames[i]);
    if (!interpreter)
        return depth;
    size_t length = strlen(interpreter) - 1;
    for (size_t i = 0; i < depth; i++) {
        const char *file = text_basename(path_of(model, frames[i]));
        if (!length || strncmp(file, interpreter, length) != 0 || file[length])
            frames[kept++] = frames[i];
    }
    return kept;
}
