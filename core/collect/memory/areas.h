/* Cuts a process's address space into areas that each have one use. It reads /proc/PID/maps a line
 * at a time, and a few words of the host's memory. */
#pragma once

#include "core/base/array.h"
#include "core/base/map.h"
#include "core/collect/memory/findings.h"

#include <stdio.h>
#include <sys/types.h>

struct area {
    uint64_t start, limit;
    uint64_t file, offset; /* A hash of its device and inode; 0 and the address without a file. */
    enum page_kind kind;   /* But a private copy of a file's page is anonymous. */
    enum page_use use;     /* Of its anonymous pages. */
    bool is_ring;
    bool is_large;   /* Its whole mapping is. */
    uint64_t stride; /* One of this many windows stands for them all. */
};

typedef ARRAY(struct area) area_list;

struct area_reader {
    FILE *maps;
    int pagemap;
    pid_t tid, proc_tid; /* For system calls, and in /proc. */
    struct map *devices; /* The kind of each device's pages, plus one. Kept by the caller. */
    struct area previous;
    bool previous_is_guard;
    struct area image; /* The last mapping of the start of a file. */

    /* Found so far: */
    int64_t thread_stacks;
    bool has_other_allocator; /* One that replaces glibc's. */
};

/* Returns false, with nothing to close, where the process has gone or may not be looked at. */
bool areas_open(struct area_reader *reader, pid_t tid, pid_t proc_tid, struct map *devices);
/* Adds the areas of the next mapping, if it can be touched. Returns false at the end. */
bool areas_read(struct area_reader *reader, area_list *areas);
void areas_close(struct area_reader *reader);
