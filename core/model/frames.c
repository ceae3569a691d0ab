#include "core/model/frames.h"

#include "core/base/numbers.h"

enum { LINES_MAX = 1 << 24 };

void frames_init(struct frames *frames) {
    *frames = (struct frames){0};
    frames_add_module(frames, (struct module){0});
    frames_add(frames, 0, 0, &(struct source_line){.function = NAME_OTHER}, 1);
}

void frames_free(struct frames *frames) {
    array_free(&frames->all);
    array_free(&frames->lines);
    array_free(&frames->modules);
    array_free(&frames->refined);
    array_free(&frames->by_name);
}

module_id frames_add_module(struct frames *frames, struct module module) {
    if (frames->modules.count >= MODULES_MAX)
        return 0;
    array_push(&frames->modules, module);
    return (module_id)frames->modules.count - 1;
}

static void set_lines(struct frames *frames, struct frame *frame, const struct source_line *lines,
                      size_t count) {
    frame->first_line = (uint32_t)frames->lines.count;
    frame->line_count = (uint32_t)MIN(count, FRAME_MAX_LINES);
    array_append(&frames->lines, lines, frame->line_count);
}

frame_id frames_add(struct frames *frames, module_id module, uint64_t address,
                    const struct source_line *lines, size_t count) {
    if (frames->all.count >= FRAMES_MAX || frames->lines.count >= LINES_MAX || count == 0)
        return FRAME_OTHER;
    struct frame frame = {.address = address, .module = module};
    set_lines(frames, &frame, lines, count);
    array_push(&frames->all, frame);
    return (frame_id)frames->all.count - 1;
}

frame_id frames_named(struct frames *frames, name_id function) {
    array_cover(&frames->by_name, function + 1);
    if (!frames->by_name.items[function] && function != NAME_OTHER)
        frames->by_name.items[function] =
            frames_add(frames, 0, 0, &(struct source_line){.function = function}, 1);
    return frames->by_name.items[function];
}

void frames_refine(struct frames *frames, frame_id id, const struct source_line *lines,
                   size_t count) {
    if (id == FRAME_OTHER || count == 0 || frames->lines.count >= LINES_MAX)
        return;
    set_lines(frames, &frames->all.items[id], lines, count);
    array_push(&frames->refined, id);
}
