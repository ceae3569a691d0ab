/* What a viewer sends. However it is split, it must mean the same, and stay within the limits. */
#include "core/stream/requests.h"
#include "probes/protocol/collector_protocol.h"

static bool read_in_pieces(const uint8_t *data, size_t size, size_t piece,
                           struct requests *requests) {
    struct buffer line = {0};
    struct error error;
    bool is_good = true;
    *requests = REQUESTS_NONE;
    for (size_t at = 0; at < size && is_good; at += piece)
        is_good = requests_read(&line, (const char *)data + at,
                                size - at < piece ? size - at : piece, requests, &error);
    array_free(&line);
    return is_good;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct requests whole, split;
    if (read_in_pieces(data, size, size, &whole) != read_in_pieces(data, size, 7, &split) ||
        whole.syncs != split.syncs || whole.hz != split.hz || whole.heap_rate != split.heap_rate ||
        whole.probes != split.probes)
        abort();
    if (whole.hz == 0 || whole.hz > HZ_MAX || whole.heap_rate > HEAP_RATE_MAX ||
        whole.probes > PROBES_ALL)
        abort();
    return 0;
}
