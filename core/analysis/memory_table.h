/* The memory split as the screens and the commands show it: its rows, and sentences about it. */
#pragma once

#include "core/analysis/memory_split.h"
#include "core/base/units.h"

enum { MEMORY_MAX_REMARKS = 5 };

struct memory_row {
    enum memory_part part;
    const char *key; /* For JSON. */
    const char *label, *meaning;
    bool is_estimate;
    int64_t bytes, growth;
};

struct memory_remark {
    char text[160];
    bool is_warning;
};

struct memory_table {
    struct readings readings;
    struct span first, last; /* Growth is from one to the other. Each has a slice at most. */
    struct memory_row whole;
    /* The parts that are not empty: the resident ones, largest first, and then the others. */
    struct memory_row rows[PART_COUNT];
    int row_count;
    struct memory_remark remarks[MEMORY_MAX_REMARKS];
    int remark_count;
};

/* "~64.0MiB" for an estimate, and "+1.50MiB" or "" for growth. */
struct amount memory_row_amount(const struct memory_row *row);
struct amount memory_row_growth(const struct memory_row *row);

/* The levels at the end of the range, and their growth over it. A `pid` of 0 is all processes. */
void memory_table_fill(struct memory_table *table, const struct model *model, struct range range,
                       int32_t pid);
void memory_table_fill_chosen(struct memory_table *table, const struct model *model,
                              struct range range, const struct process_choice *processes);
