#include "core/collect/ring/segments.h"

#include "core/collect/ring/state.h"

/* Each look reads the whole of /proc/PID/maps. */
enum { MAX_LOOKS_IN_TICK = 64 };

static uint64_t limit_in(char *maps, uint64_t start) {
    for (char *line, *dash; (line = strsep(&maps, "\n"));)
        if (strtoull(line, &dash, 16) == start && *dash == '-' && strstr(dash, " /SYSV"))
            return strtoull(dash + 1, NULL, 16);
    return start;
}

uint64_t segments_find_limit(struct process *process, uint64_t start) {
    struct buffer maps = {0};
    bool is_read = process->ring->segment_looks++ < MAX_LOOKS_IN_TICK &&
                   proc_read_file(process->code.tid, "maps", &maps) && maps.count;
    uint64_t limit = is_read ? limit_in(maps.items, start) : start;
    sink_count(process, SERIES_LOST, !is_read);
    array_free(&maps);
    return limit;
}
