/* For hosts that look at the ring which the probes have made in them. */
#pragma once

#include "answers/answer.h"
#include "probes/protocol/collector_protocol.h"

static inline struct ring_header *find_ring(size_t *size) {
    char line[512], *end = line;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps, "fopen: %m");
    while (fgets(line, sizeof line, maps) && !strstr(line, "proftop-ring")) {
    }
    fclose(maps);
    CHECK(strstr(line, "proftop-ring"), "there is no ring");
    uintptr_t start = strtoul(line, &end, 16);
    *size = strtoul(end + 1, NULL, 16) - start;
    return (struct ring_header *)start;
}
