/* Parses a file of JSON, and hands it to the reader that knows its keys. */
#include "core/formats/json_read.h"

#include "core/formats/folded_line.h"
#include "core/formats/lines.h"

#include <math.h>

/* cJSON takes 80 bytes for a value that may be two in the file, so values have their own limit. */
enum { MAX_SIZE = 256 << 20, MAX_VALUES = 1 << 23 };

#define OTHER_JSON "it is JSON, but not a profile; proftop reads " READABLE_FORMATS

bool json_read_count_frames(size_t *total, size_t depth, struct error *error) {
    return (*total += depth) <= JSON_MAX_STACK_FRAMES ||
           fail(error, "its stacks are over the limit of %d frames in all", JSON_MAX_STACK_FRAMES);
}

bool json_read_scale(double number, double factor, int64_t *result) {
    *result = rounded(number * factor);
    return fabs(number * factor) < (double)SAMPLE_LOG_MAX_TIME;
}

static const char *skip_space(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

static const char *start_of(const char *bytes, size_t size) {
    return skip_space(bytes + lines_mark_size(bytes, size), bytes + size);
}

/* Folded text may start with a bracket too: "[unknown];main 1", "{main} 1", "[12];main 1". */
static bool recognizes(const struct head *head) {
    const char *end = head->bytes + head->size, *at = start_of(head->bytes, head->size);
    if (at == end || (*at != '{' && *at != '['))
        return false;
    const char *next = skip_space(at + 1, end);
    if (end - next > 1 && *at == '{' && *next == '"' && !head->has_folded_stack)
        return true;
    return (next == end || strchr("\"{[]}" DIGITS, *next)) &&
           folded_line_parse(head->first_line, strlen(head->first_line),
                             &(struct folded_line){0}) != FOLDED_STACK;
}

static bool read_whole(struct input *input, struct error *error) {
    size_t values = 0, counted = 0;
    do {
        for (; counted < input->bytes.count; counted++) {
            char c = input->bytes.items[counted];
            values += c == ',' || c == '[' || c == '{';
        }
        if (input->total > MAX_SIZE || values > MAX_VALUES)
            return fail(error, "it is over the limit of %d MiB or %d values for JSON",
                        MAX_SIZE >> 20, MAX_VALUES);
    } while (input_more(input));
    return input_check(input, error);
}

static cJSON *parse(struct buffer *text, struct error *error) {
    buffer_add(text, "", 1);
    const char *stop = text->items;
    cJSON *root = cJSON_ParseWithLengthOpts(text->items, text->count, &stop, true);
    if (root)
        return root;
    size_t line = 1, column = 1;
    for (const char *at = text->items; at < stop; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    error_set(error, "its JSON is cut off or malformed at line %zu, column %zu", line, column);
    return NULL;
}

static bool read_json(struct model *model, struct input *input, struct error *error) {
    const char *start = start_of(input->bytes.items, input->bytes.count);
    if (start == input->bytes.items + input->bytes.count || *start != '{')
        return fail(error, OTHER_JSON);
    cJSON *root = read_whole(input, error) ? parse(&input->bytes, error) : NULL;
    if (!root)
        return false;
    array_free(&input->bytes);
    const struct reader *const *reader = readers;
    while (*reader && !((*reader)->recognizes_json && (*reader)->recognizes_json(root)))
        reader++;
    bool is_read = *reader ? (*reader)->read_json(model, root, error) : fail(error, OTHER_JSON);
    cJSON_Delete(root);
    return is_read;
}

const struct reader json_reader = {recognizes, read_json};
