#include "core/analysis/slow_turns.h"

#include "core/analysis/turn_reader.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"

struct pass {
    struct slow_turns *slow;
    const struct turn_query *query;
    struct turn_reader reader;
    struct map group_positions;
    struct turn_histogram ended; /* What was counted, without the running turns. */
    size_t admitted;
};

/* NULL without grouping. */
static struct turn_histogram *group_of(struct pass *pass, const struct task *task, tags_id tags) {
    const struct turn_query *query = pass->query;
    if (!query->group_key || !turn_counts_have_key(query->group_key))
        return NULL;
    name_id name =
        names_intern(&pass->slow->group_names,
                     tag_group_name(query->model, query->group_key, task, tags, true).text);
    return &map_item(&pass->group_positions, &pass->slow->groups, name, (struct turn_group){name})
                ->histogram;
}

static void add_counts(struct pass *pass) {
    struct slow_turns *slow = pass->slow;
    struct turn_histogram *group = NULL;
    array_each (count, &pass->reader.counts) {
        if (count == pass->reader.counts.items || count->tags != count[-1].tags ||
            task_compare(&count->task, &count[-1].task) != 0)
            group = group_of(pass, &count->task, count->tags);
        if (group)
            turn_histogram_add(group, count);
        turn_histogram_add(&slow->histogram, count);
        turn_histogram_add(&pass->ended, count);
        *(count->tags ? &slow->has_spans : &slow->has_turns) = true;
    }
}

/* A slow turn of a thread that is told by its spans is in no count, but it is still the maximum. */
static void note_turn(struct turn_histogram *histogram, const struct turn_reader *reader,
                      const struct turn *turn) {
    if (turn_reader_counts(reader, turn))
        turn_histogram_note(histogram, turn);
    histogram->max_ns = MAX(histogram->max_ns, turn->length_ns);
}

static void keep_slowest(turn_list *turns, size_t limit) {
    turns_keep_slowest(turns, limit ?: SIZE_MAX);
    turns->count = MIN(turns->count, limit ?: SIZE_MAX);
}

static void add_turns(struct pass *pass) {
    struct slow_turns *slow = pass->slow;
    const struct turn_query *query = pass->query;
    array_each (turn, &pass->reader.turns) {
        bool is_span = turn->flags & TURN_IS_SPAN;
        struct turn_histogram *group =
            group_of(pass, &turn->task, is_span ? turn->tags : TAGS_NONE);
        if (group)
            note_turn(group, &pass->reader, turn);
        note_turn(&slow->histogram, &pass->reader, turn);
        if (turn_reader_counts(&pass->reader, turn))
            *(is_span ? &slow->has_spans : &slow->has_turns) = true;
        if (turn_is_admitted(query->model, &query->filter, turn)) {
            array_push(&slow->slowest, *turn);
            pass->admitted++;
        }
    }
    if (query->limit && slow->slowest.count / 4 > query->limit + TURNS_KEPT)
        keep_slowest(&slow->slowest, query->limit);
}

static int64_t count_forgotten(const struct pass *pass) {
    const turn_list *slowest = &pass->slow->slowest;
    const struct tag_filter *tags = pass->query->filter.tags;
    if (!slowest->count || (tags && tags->count > pass->reader.on_counts.count))
        return 0;
    int64_t edge = turn_bucket_start(turn_bucket_of(array_last(slowest).length_ns) + 1);
    int64_t above =
        wrapping_subtract(pass->ended.count, turn_histogram_count_up_to(&pass->ended, edge));
    array_each (turn, slowest)
        above -= above > 0 && turn->length_ns > edge &&
                 !(turn->flags & (TURN_RUNNING | TURN_ESTIMATED)) &&
                 turn_reader_counts(&pass->reader, turn);
    return MAX(above, 0);
}

static int compare_groups(const void *left, const void *right) {
    const struct turn_group *a = left, *b = right;
    int64_t of_a = turn_histogram_percentile(&a->histogram, 99) ?: a->histogram.max_ns,
            of_b = turn_histogram_percentile(&b->histogram, 99) ?: b->histogram.max_ns;
    return ORDER(of_b, of_a) ?: ORDER(a->name, b->name);
}

void slow_turns_update(struct slow_turns *slow, const struct turn_query *query) {
    const struct history *history = &query->model->history;
    struct span span = history_span(history, query->range);
    struct pass pass = {slow, query};
    slow_turns_free(slow);
    names_init(&slow->group_names);
    slow->covered = history_snap(history, query->range);
    turn_reader_open(&pass.reader, query->model, query->range, &query->filter);
    for (size_t i = span.first; i < span.last; i++) {
        turn_reader_read(&pass.reader, i, i + 1 == span.last);
        add_counts(&pass);
        add_turns(&pass);
    }
    keep_slowest(&slow->slowest, query->limit);
    slow->omitted = pass.admitted - slow->slowest.count;
    slow->forgotten = count_forgotten(&pass);
    array_sort(&slow->groups, compare_groups);
    turn_reader_close(&pass.reader);
    map_free(&pass.group_positions);
}

void slow_turns_free(struct slow_turns *slow) {
    array_free(&slow->slowest);
    array_free(&slow->groups);
    names_free(&slow->group_names);
    *slow = (struct slow_turns){0};
}

const char *slow_turns_noun(const struct slow_turns *slow) {
    if (slow->histogram.count == 1)
        return slow->has_spans ? "span" : "turn";
    return !slow->has_spans ? "turns" : slow->has_turns ? "turns and spans" : "spans";
}

const char *slow_turns_why_none(const struct slow_turns *slow, const struct turn_query *query) {
    const struct tag_filter *tags = query->filter.tags;
    int64_t max_ns = slow->histogram.max_ns;
    if (!slow->histogram.count && !max_ns)
        return "No thread was seen away from its loop for long.";
    if (max_ns < MILLISECOND)
        return "None took as long as 1 ms, and only those are listed.";
    if (tags && max_ns < tags->slower_than.asked_ns)
        return "None was as slow as that.";
    return "None of the turns that history has kept passes the filters.";
}

void slow_turns_keep_threads(const struct model *model, int64_t time, int64_t least_ns,
                             thread_rows *rows) {
    struct span span = history_span(&model->history, (struct range){-RANGE_END, time});
    struct batch batch = {0};
    struct map slow = {0};
    if (span.last)
        slice_unpack(model->history.slices.items[span.last - 1], SLICE_TURNS, &batch);
    array_each (turn, &batch.turns)
        if ((turn->flags & TURN_RUNNING) && turn->length_ns >= least_ns)
            map_set(&slow, map_pair((uint32_t)turn->task.pid, (uint32_t)turn->task.tid), 1);
    array_keep(row, rows,
               map_get(&slow, map_pair((uint32_t)row->task.pid, (uint32_t)row->task.tid)));
    map_free(&slow);
    batch_free(&batch);
}

static bool is_same_turn(const struct turn *a, const struct turn *b) {
    return a->task.pid == b->task.pid && a->task.tid == b->task.tid && a->start_us == b->start_us &&
           !((a->flags ^ b->flags) & (TURN_IS_SPAN | TURN_NESTED));
}

void slow_turns_follow(const struct model *model, struct turn *turn) {
    const struct history *history = &model->history;
    struct batch batch = {0};
    int64_t known_until = turn->start_us / 1000 + turn->length_ns / MILLISECOND;
    for (size_t i = array_count_leading(slice, &history->slices, (*slice)->to < known_until);
         i < history->slices.count && (turn->flags & TURN_RUNNING); i++) {
        slice_unpack(history->slices.items[i], SLICE_TURNS, &batch);
        array_each (later, &batch.turns)
            if (is_same_turn(later, turn))
                *turn = *later;
    }
    batch_free(&batch);
}

void slow_turns_chart(const struct model *model, const struct sample_filter *filter,
                      struct readings *list, size_t count) {
    if (!count)
        return;
    struct turn_reader reader;
    turn_reader_open(&reader, model, (struct range){list->range.from, list[count - 1].range.to},
                     filter);
    for (struct readings *readings = list; readings < list + count; readings++) {
        struct turn_histogram histogram = {0};
        struct span span = history_span(&model->history, readings->range);
        for (size_t i = span.first; i < span.last; i++) {
            turn_reader_read(&reader, i, i + 1 == span.last);
            array_each (counted, &reader.counts)
                turn_histogram_add(&histogram, counted);
            array_each (turn, &reader.turns)
                note_turn(&histogram, &reader, turn);
        }
        readings->turn_ns[TURN_MAX] = histogram.max_ns;
        readings->turn_ns[TURN_P99] = turn_histogram_percentile(&histogram, 99);
        readings->turn_ns[TURN_P50] = turn_histogram_percentile(&histogram, 50);
    }
    turn_reader_close(&reader);
}
