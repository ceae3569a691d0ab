#include "core/formats/lines.h"

enum { MAX_TEXT_GIB = 2, MAX_LINE = 16 << 20 };

struct splitter {
    line_function *read;
    void *reader;
    size_t count;
    bool ends_in_cr; /* Alone, as on old Macs. */
};

static void hand_over(struct splitter *splitter, char *text, size_t size, bool is_unfinished) {
    size -= size && text[size - 1] == '\r';
    text[size] = '\0';
    /* A byte-order mark may start any line, since files get concatenated. */
    size_t mark = lines_mark_size(text, size);
    splitter->read(splitter->reader,
                   &(struct line){text + mark, size - mark, ++splitter->count, is_unfinished});
}

/* Removes the whole lines of the text. */
static void split(struct splitter *splitter, struct buffer *text) {
    if (text->count == 0)
        return;
    char *at = text->items, *end = at + text->count;
    for (char *found; splitter->ends_in_cr && (found = memchr(at, '\r', (size_t)(end - at)));) {
        *found = '\n';
        at = found;
    }
    at = text->items;
    for (char *found; (found = memchr(at, '\n', (size_t)(end - at))); at = found + 1)
        hand_over(splitter, at, (size_t)(found - at), false);
    array_remove(text, 0, (size_t)(at - text->items));
}

bool lines_read(struct input *input, const char *format, line_function *read, void *reader,
                struct error *error) {
    struct buffer *text = &input->bytes;
    struct splitter splitter = {read, reader,
                                .ends_in_cr = text->count &&
                                              !memchr(text->items, '\n', text->count) &&
                                              memchr(text->items, '\r', text->count - 1)};
    do {
        split(&splitter, text);
        if (text->count > MAX_LINE)
            return fail(error, "line %zu is longer than the limit of %d MiB", splitter.count + 1,
                        MAX_LINE >> 20);
        if (input->total > (uint64_t)MAX_TEXT_GIB << 30)
            return fail(error, "it is over the limit of %d GiB for %s", MAX_TEXT_GIB, format);
    } while (input_more(input));
    if (!input_check(input, error))
        return false;
    array_reserve(text, 1);
    if (text->count)
        hand_over(&splitter, text->items, text->count, true);
    return true;
}
