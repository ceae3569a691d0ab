/* What a survey found of one process, and the readings that follow from it at each tick. */
#pragma once

#include "core/collect/kernel/proc_files.h"
#include "core/model/catalog.h"

/* The kernel counts each of these for a process. The first three make up its RSS. */
enum page_kind {
    PAGES_ANONYMOUS,
    PAGES_FILE,
    PAGES_SHARED,
    PAGES_HUGETLB,
    PAGES_SWAPPED,
    PAGE_KIND_COUNT,
};

/* What an anonymous page is for. */
enum page_use { USE_OTHER, USE_STACK, USE_STATIC, USE_MAPPED, USE_ARENA, USE_COUNT };

/* Amounts are in bytes. A duplicate is a page that an older watched process has too. It is counted
 * there, and is in none of this one's uses. */
struct memory_findings {
    bool is_surveyed;                   /* Else the duplicates are a guess, and the rest is zero. */
    int64_t anonymous, heap;            /* Its RssAnon and its heap in use, at the time. */
    double duplicates[PAGE_KIND_COUNT]; /* As shares of each kind. */
    int64_t uses[USE_COUNT];
    int64_t retained, unsplit; /* The parts of its allocator's memory that are not known in use. */
    int64_t ring, huge;
    int64_t ended_stacks; /* A count. */
};

/* What is known afresh at each tick. */
struct memory_levels {
    int64_t pages[PAGE_KIND_COUNT];
    int64_t heap, mapped;
};

struct memory_levels findings_levels_of(const struct task_status *status);
int64_t findings_duplicates(const struct memory_findings *findings,
                            const struct memory_levels *levels, enum page_kind kind);
/* Sets the series of the split. Its parts never come to more than the levels less `duplicates`. */
void findings_split(const struct memory_findings *findings, const struct memory_levels *levels,
                    const int64_t duplicates[PAGE_KIND_COUNT],
                    int64_t series[SERIES_BUILTIN_COUNT]);
