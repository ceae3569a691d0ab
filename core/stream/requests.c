#include "core/stream/requests.h"

#include "core/base/json.h"
#include "probes/protocol/collector_protocol.h"

static bool read_number(const cJSON *message, const char *key, int64_t low, int64_t high,
                        int64_t *value, struct error *error) {
    const cJSON *item = json_get(message, key);
    if (!item)
        return true;
    int64_t number = json_as_integer(item);
    if (!cJSON_IsNumber(item) || number < low || number > high)
        return fail(error, "\"%s\" must be a number from %ld to %ld", key, low, high);
    *value = number;
    return true;
}

static bool read_probes(const cJSON *message, struct requests *requests, struct error *error) {
    uint32_t probes, later = 0;
    bool has_later = json_get(message, "later_probes");
    if (!probes_parse(json_text(message, "probes"), &probes) ||
        (has_later && !probes_parse(json_text(message, "later_probes"), &later)))
        return fail(error, "\"probes\" must be " PROBE_CHOICES);
    requests->probes = probes | (later & PROBES_LATER);
    requests->keeps_later_probes = !has_later && probes && !(probes & PROBES_LATER);
    return true;
}

static bool read_set(const cJSON *message, struct requests *requests, struct error *error) {
    struct requests changed = *requests;
    if (json_get(message, "probes") && !read_probes(message, &changed, error))
        return false;
    if (!read_number(message, "hz", 1, HZ_MAX, &changed.hz, error) ||
        !read_number(message, "heap_rate", REQUEST_ADAPTING_RATE, HEAP_RATE_MAX, &changed.heap_rate,
                     error))
        return false;
    *requests = changed;
    return true;
}

static bool read_line(struct buffer *line, struct requests *requests, struct error *error) {
    if (strspn(buffer_text(line), " \t\r") == line->count)
        return true;
    cJSON *message = json_parse_object(line->items, line->count);
    if (!message)
        return fail(error, "a request must be one JSON object on a line");
    const char *type = json_text(message, "type");
    requests->syncs += strcmp(type, "sync") == 0;
    bool is_good = strcmp(type, "set") != 0 || read_set(message, requests, error);
    cJSON_Delete(message);
    return is_good;
}

bool requests_read(struct buffer *line, const char *bytes, size_t size, struct requests *requests,
                   struct error *error) {
    while (size) {
        const char *newline = memchr(bytes, '\n', size);
        size_t length = newline ? (size_t)(newline - bytes) : size;
        if (line->count + length > REQUEST_MAX_LINE)
            return fail(error, "a request may have at most %d bytes", REQUEST_MAX_LINE);
        buffer_add(line, bytes, length);
        if (!newline)
            break;
        bool is_good = read_line(line, requests, error);
        line->count = 0;
        if (!is_good)
            return false;
        bytes += length + 1;
        size -= length + 1;
    }
    return true;
}
