#include "core/analysis/tag_values.h"

#include "core/base/numbers.h"

static int compare_totals(const void *left, const void *right) {
    const struct tag_value *a = left, *b = right;
    return ORDER(b->total, a->total) ?: ORDER(a->name, b->name);
}

static name_id value_of(const struct model *model, const struct tally_row *row, const char *key) {
    if (strcmp(key, "thread") == 0)
        return row->task.thread;
    if (strcmp(key, "process") == 0)
        return row->task.process;
    return tags_value(&model->tags, row->tags, names_find(&model->names, key));
}

int64_t tag_values_list(const struct dataset *dataset, const struct sample_filter *filter,
                        const char *key, tag_values *values) {
    const struct model *model = dataset->model;
    struct tally tally = {0};
    struct map positions = {0};
    int64_t total = 0;
    bool is_of_task = tag_key_is_of_task(key);
    tally_update(&tally, model,
                 &(struct tally_key){*dataset_measure(dataset), dataset->range, *filter,
                                     .by_task = is_of_task, .by_tags = !is_of_task});
    array_each (row, &tally.rows) {
        name_id name = value_of(model, row, key);
        total = wrapping_add(total, magnitude(row->value));
        if (!name)
            continue;
        struct tag_value *value = map_item(&positions, values, name, (struct tag_value){name});
        value->total = wrapping_add(value->total, magnitude(row->value));
    }
    name_id key_name = names_find(&model->names, key);
    array_each (tag, &model->tags.members)
        if (tag->key == key_name)
            (void)map_item(&positions, values, tag->value, (struct tag_value){tag->value});
    array_sort(values, compare_totals);
    map_free(&positions);
    tally_free(&tally);
    return total;
}
