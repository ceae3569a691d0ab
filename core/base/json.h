/* JSON is read and written with cJSON; json_stream.h has the one exception. When reading, what is
 * missing or of the wrong kind gives zero or "". */
#pragma once

#include "core/base/buffer.h"
#include "core/base/numbers.h"

#include <cJSON.h>
#include <stdbool.h>
#include <stdlib.h>

/* Keeps every digit. cJSON's own numbers are doubles, which print as 1e+15 and round from 2^53. */
void json_add_integer(cJSON *object, const char *key, int64_t value);
cJSON *json_append_object(cJSON *list);
/* Appends the item to `out`, on one line and without a newline. */
void json_print_and_delete(cJSON *item, struct buffer *out);

/* `line` ends in a NUL after `size` bytes. Returns NULL unless it is one JSON object. */
static inline cJSON *json_parse_object(const char *line, size_t size) {
    cJSON *parsed = cJSON_ParseWithLengthOpts(line, size + 1, NULL, true);
    if (cJSON_IsObject(parsed))
        return parsed;
    cJSON_Delete(parsed);
    return NULL;
}

static inline const cJSON *json_get(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static inline const char *json_as_text(const cJSON *item) {
    return item && cJSON_IsString(item) ? item->valuestring : "";
}

/* A number, or a string that holds one too large for a double. */
static inline int64_t json_as_integer(const cJSON *item) {
    if (item && cJSON_IsNumber(item))
        return rounded(item->valuedouble);
    return (int64_t)strtoull(json_as_text(item), NULL, 0);
}

static inline const char *json_text(const cJSON *object, const char *key) {
    return json_as_text(json_get(object, key));
}

static inline int64_t json_integer(const cJSON *object, const char *key) {
    return json_as_integer(json_get(object, key));
}

static inline bool json_flag(const cJSON *object, const char *key) {
    return cJSON_IsTrue(json_get(object, key));
}

/* Reads the first `limit` items of a list, and returns how many there were, up to one more. */
static inline size_t json_integers(const cJSON *list, int64_t *values, size_t limit) {
    size_t count = 0;
    for (const cJSON *item = list ? list->child : NULL; item && count <= limit;
         item = item->next, count++)
        if (count < limit)
            values[count] = json_as_integer(item);
    return count;
}
