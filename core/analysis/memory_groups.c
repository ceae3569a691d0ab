#include "core/analysis/memory_groups.h"

#include "core/analysis/memory_sites.h"
#include "core/analysis/memory_table.h"
#include "core/base/numbers.h"

#include <stdio.h>

static struct memory_group *find_group(memory_groups *groups, struct map *positions,
                                       struct group_name name, const char *of) {
    return map_item(positions, groups, map_hash(name.text, strlen(name.text)),
                    (struct memory_group){name, of});
}

static struct group_name name_process(const struct model *model, const char *key,
                                      const struct process_summary *process) {
    if (strcmp(key, TAG_TITLE) != 0 || !process->title)
        return tag_group_name(model, key, &process->task, TAGS_NONE, false);
    struct group_name name;
    snprintf(name.text, sizeof name.text, "[%s]", model_text(model, process->title));
    return name;
}

static void add_resident(const struct model *model, struct range range,
                         const struct process_choice *processes, const char *key,
                         memory_groups *groups) {
    struct map positions = {0};
    struct memory_table whole;
    memory_table_fill_chosen(&whole, model, range, processes);
    array_each (process, &processes->list) {
        struct memory_group *group =
            find_group(groups, &positions, name_process(model, key, process), MEMORY_RESIDENT);
        struct process_choice alone = {.pid = processes->pid};
        struct readings readings;
        map_set(&alone.pids, (uint32_t)process->task.pid, 1);
        readings_of_processes(model, whole.last, &alone, &readings);
        int64_t bytes = memory_split_level(&readings, SERIES_RSS);
        readings_of_processes(model, whole.first, &alone, &readings);
        group->bytes = wrapping_add(group->bytes, bytes);
        group->growth = wrapping_add(
            group->growth, wrapping_subtract(bytes, memory_split_level(&readings, SERIES_RSS)));
        map_free(&alone.pids);
    }
    map_free(&positions);
}

static void add_sampled(const struct query *query, enum site_kind kind,
                        const struct process_choice *processes, const char *key,
                        memory_groups *groups) {
    const struct model *model = query->dataset.model;
    struct map positions = {0};
    struct tally tally = {0};
    if (!key)
        find_group(groups, &positions, (struct group_name){"[tagged]"}, site_profiles[kind]);
    for (int as_change = 0; as_change < 2; as_change++) {
        tally_update(&tally, model,
                     &(struct tally_key){*dataset_measure(&query->dataset), query->dataset.range,
                                         query->filter, true, true, as_change});
        array_each (row, &tally.rows) {
            if (!process_choice_has(processes, row->task.pid))
                continue;
            struct memory_group *group =
                key ? find_group(groups, &positions,
                                 tag_group_name(model, key, &row->task, row->tags, false),
                                 site_profiles[kind])
                    : &array_last(groups);
            int64_t *figure = as_change ? &group->growth : &group->bytes;
            *figure = wrapping_add(*figure, row->value);
        }
    }
    tally_free(&tally);
    map_free(&positions);
}

static int compare_groups(const void *left, const void *right) {
    const struct memory_group *a = left, *b = right;
    return ORDER(b->bytes, a->bytes) ?: strcmp(a->name.text, b->name.text) ?: strcmp(a->of, b->of);
}

void memory_groups_list(const struct model *model, struct range range,
                        const struct process_choice *processes, const struct tag_filter *tags,
                        const char *key, memory_groups *groups) {
    struct tag_filter of_samples = tag_filter_part(tags, false);
    if (of_samples.count || (key && !tag_key_is_of_process(key))) {
        bool is_by_faults = memory_sites_go_by_faults(model, processes->pid);
        for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++) {
            struct query query = {{model, .range = range}, .filter = {.tags = &of_samples}};
            if ((kind == SITE_FAULTS) == is_by_faults && memory_sites_query(&query, kind, NULL))
                add_sampled(&query, kind, processes, key, groups);
        }
    } else if (key) {
        add_resident(model, range, processes, key, groups);
    }
    array_keep(group, groups, !key || group->bytes || group->growth);
    array_sort(groups, compare_groups);
}
