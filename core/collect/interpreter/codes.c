#include "core/collect/interpreter/codes.h"

#include "core/collect/interpreter/interpreter.h"

#include <stdio.h>

enum { TABLE_BYTES = 2 << 20, MAX_FRAMES = 1 << 18 };

static void free_table(struct code_table *table) {
    array_each (code, &table->all)
        array_free(&code->lines);
    array_free(&table->all);
    map_free(&table->positions);
    table->bytes = 0;
}

void codes_free(struct codes *codes) {
    free_table(&codes->young);
    free_table(&codes->old);
}

static struct code *find_in(const struct code_table *table, uint64_t hash) {
    uint64_t position = map_get(&table->positions, hash);
    return position ? &table->all.items[position - 1] : NULL;
}

bool codes_is_fresh(const struct codes *codes, uint64_t hash) {
    return find_in(&codes->young, hash);
}

static void add_code(struct codes *codes, uint64_t hash, struct code code) {
    if (codes->young.bytes >= TABLE_BYTES) {
        free_table(&codes->old);
        codes->old = codes->young;
        codes->young = (struct code_table){0};
        codes->round++;
    }
    codes->young.bytes += 2 * sizeof code + code.lines.capacity * sizeof *code.lines.items;
    array_push(&codes->young.all, code);
    map_set(&codes->young.positions, hash, codes->young.all.count);
}

static bool is_full(const struct session *session) {
    return session->interpreters->frames.count >= MAX_FRAMES;
}

/* Each name that is added leads to a frame, so the limit on frames holds for names too. */
static name_id name_of(struct session *session, struct buffer *text) {
    struct names *names = &session->model->names;
    return is_full(session) ? names_find(names, buffer_text(text)) ?: NAME_OTHER
                            : names_intern(names, buffer_text(text));
}

void codes_learn(struct process *process, uint64_t hash, const uint8_t *copy, size_t size) {
    const struct interpreter *interpreter = interpreter_of(process);
    struct codes *codes = &process->interpreter->codes;
    struct chain_code head;
    if (!interpreter || !hash || size < sizeof head || codes_is_fresh(codes, hash))
        return;
    memcpy(&head, copy, sizeof head);
    uint64_t needed = sizeof head;
    for (size_t part = 0; part < CHAIN_PART_COUNT; part++)
        needed += head.part_bytes[part];
    struct code_description found = {0};
    if (needed <= size &&
        interpreter->kind->describe(interpreter, &head, copy + sizeof head, &found)) {
        array_push(&found.lines, (struct code_line){UINT32_MAX});
        array_insert(&found.lines, 0, (struct code_line){0, found.first_line});
        add_code(codes, hash,
                 (struct code){name_of(process->session, &found.name),
                               name_of(process->session, &found.file), found.lines,
                               found.is_hidden});
    } else {
        array_free(&found.lines);
    }
    array_free(&found.name);
    array_free(&found.file);
}

/* 0 past the limit, unless the frame `is_needed`. */
static frame_id frame_of(struct process *process, struct source_line line, bool is_needed) {
    struct session *session = process->session;
    struct frames *frames = &session->model->frames;
    module_id module = process->interpreter->module;
    uint64_t key = map_hash(&line, sizeof line) + ((uint64_t)module << 32);
    frame_id frame;
    for (; (frame = (frame_id)map_get(&session->interpreters->frames, key)); key++)
        if (frames->all.items[frame].module == module &&
            memcmp(frames_lines(frames, frame), &line, sizeof line) == 0)
            return frame;
    if (is_full(session) && !is_needed) {
        model_notice(session->model, "Past %d distinct lines of %s, new ones are not named.",
                     MAX_FRAMES, process->interpreter->found->kind->name);
        return FRAME_OTHER;
    }
    if ((frame = frames_add(frames, module, 0, &line, 1)))
        map_set(&session->interpreters->frames, key, frame);
    return frame;
}

enum code_naming codes_name(struct process *process, const struct chain_link *link,
                            frame_id *frame) {
    const struct codes *codes = &process->interpreter->codes;
    const struct code *code =
        find_in(&codes->young, link->code) ?: find_in(&codes->old, link->code);
    if (!code || code->is_hidden)
        return code ? CODE_HIDDEN : CODE_UNKNOWN;
    /* The first entry is for a frame that has yet to start, and the last has no limit. */
    size_t at = array_count_leading(line, &code->lines, (int64_t)line->limit <= link->offset);
    struct code_line *line = &code->lines.items[at];
    if (!line->frame)
        line->frame =
            frame_of(process, (struct source_line){code->function, code->file, line->line}, false);
    *frame = line->frame;
    return line->frame ? CODE_NAMED : CODE_UNKNOWN;
}

frame_id codes_unread_frame(struct process *process) {
    char name[64];
    snprintf(name, sizeof name, "[unread %s]", process->interpreter->found->kind->name);
    return frame_of(
        process, (struct source_line){names_intern(&process->session->model->names, name)}, true);
}
