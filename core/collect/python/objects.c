#include "core/collect/python/objects.h"

#include "core/base/text.h"

enum { MAX_STR_BYTES = 1024, MAX_INTERPRETERS = 64, MAX_THREAD_STATES = 16384 };

bool python_read(const struct process *process, uint64_t address, void *bytes, size_t size) {
    return proc_read_memory(process->code.memory_tid, address, bytes, size) == (ssize_t)size;
}

uint64_t python_read_word(const struct process *process, uint64_t address) {
    uint64_t word;
    return python_read(process, address, &word, sizeof word) ? word : 0;
}

static void add_character(struct buffer *text, uint32_t character) {
    if (!character || character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
        character = TEXT_REPLACEMENT;
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(leads[more] | character >> 6 * more)};
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (character >> 6 * (more - i) & 0x3f));
    buffer_add(text, bytes, more + 1);
}

bool python_decode_str(const struct python_layout *layout, const uint8_t *object, size_t size,
                       struct buffer *text) {
    enum { IS_COMPACT = 0x20 };
    uint64_t length;
    if (size < layout->str.ascii)
        return false;
    memcpy(&length, object + PYTHON_OBJECT_SIZE, sizeof length);
    uint8_t state = object[PYTHON_STR_STATE];
    size_t width = state >> PYTHON_STR_WIDTH_SHIFT & 7;
    size_t start = state & PYTHON_STR_IS_ASCII ? layout->str.ascii : layout->str.compact;
    if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4) || size < start ||
        length > INT32_MAX)
        return false;
    size_t count = MIN(length, (size - start) / width);
    for (size_t i = 0; i < count; i++) {
        uint32_t character = 0;
        memcpy(&character, object + start + i * width, width);
        add_character(text, character);
    }
    buffer_add_text(text, count < length ? "..." : "");
    return true;
}

bool python_read_str(const struct process *process, const struct python *python, uint64_t address,
                     struct buffer *text) {
    uint8_t object[MAX_STR_BYTES];
    ssize_t size = proc_read_memory(process->code.memory_tid, address, object, sizeof object);
    return size > 0 && python_decode_str(&python->layout, object, (size_t)size, text);
}

pid_t python_thread_tid(const struct process *process, const struct python *python,
                        uint64_t state) {
    return (pid_t)python_read_word(process, state + python->layout.thread.native_id);
}

void python_list_thread_states(const struct process *process, struct map *by_tid) {
    const struct python *python = python_of(process);
    const struct python_layout *layout = &python->layout;
    uint64_t words[32];
    size_t states = 0;
    uint64_t interpreter =
        python_read_word(process, python->runtime + layout->runtime.interpreters);
    /* Both lists have the newest first. The oldest state is wanted: a thread lends its id to the
     * state of one that it is starting, and may have others in subinterpreters. */
    for (size_t i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t state = python_read_word(process, interpreter + layout->interpreter.threads);
        while (state && states++ < MAX_THREAD_STATES &&
               python_read(process, state, words, layout->thread.native_id + sizeof *words)) {
            map_set(by_tid, words[layout->thread.native_id / sizeof *words], state);
            state = words[PYTHON_THREAD_NEXT / sizeof *words];
        }
        interpreter = python_read_word(process, interpreter + layout->interpreter.next);
    }
}

uint64_t python_find_thread_state(const struct process *process, const struct python *python,
                                  pid_t own_tid) {
    struct map states = {0};
    python_list_thread_states(process, &states);
    uint64_t state = map_get(&states, (uint32_t)own_tid);
    map_free(&states);
    return state;
}
