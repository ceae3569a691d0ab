/* A few turns or spans that are far slower than the rest, and what they did. */
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/units.h"

/* Of a turn's own time, without its waits for a CPU. People notice 100 ms, and the requests that
 * queue behind a turn of half that soon add up to it. */
static const double SLOW_TURN = 50 * MILLISECOND;
/* One alone may be a program's start, unless it is this long. */
static const double VERY_SLOW_TURN = 250 * MILLISECOND;
/* Any shared disk is slow now and then, so waits for one must take this share of the time. */
static const double DISK_SHARE = 0.05;
/* Ordinary requests differ by less than this from their median. */
enum { TIMES_MEDIAN = 10 };
/* With fewer turns there is no "rest" to compare with. */
enum { LEAST_TURNS = 10 };
/* A thread with no clients that wakes less often is a timer, whose jobs may take their time. */
static const double LEAST_TURNS_A_SECOND = 15;

/* The threads of one name. */
struct crew {
    name_id name;
    double counts[TURN_BUCKETS], count, median;
    bool has_clients, has_spans;
    double slow_count, slow_time;
    struct turn slowest;
    double slowest_time;
    struct range when;
};

typedef ARRAY(struct crew) crew_list;

static double own_time(const struct scene *scene, const struct turn *turn) {
    double waited = 0;
    for (size_t i = 0; i < turn->sample_count; i++) {
        enum awaited awaited =
            waits_cause(scene->model, &scene->keys, turn->samples[i].tags).awaited;
        waited += awaited == AWAITED_ANSWER || awaited == AWAITED_TIME || awaited == AWAITED_WORK
                      ? (double)turn->samples[i].value_ns
                      : 0;
    }
    return MIN((double)turn->cpu_ns + waited, (double)turn->length_ns);
}

static double median_of(const struct crew *crew) {
    double seen = 0;
    for (unsigned bucket = 0; bucket + 1 < TURN_BUCKETS; bucket++)
        if ((seen += crew->counts[bucket]) >= crew->count / 2)
            return (double)turn_bucket_start(bucket + 1);
    return (double)turn_bucket_start(TURN_BUCKETS - 1);
}

static void note_turn(const struct scene *scene, struct crew *crew, const struct turn *turn) {
    double time = own_time(scene, turn);
    /* A loop that is watched from outside has no counts, and one that never blocks looks like one
     * long turn. So there only those that have ended count. */
    bool is_comparable = turn->flags & TURN_ESTIMATED
                             ? !(turn->flags & TURN_RUNNING) && time >= 2 * SLOW_TURN
                             : crew->count >= LEAST_TURNS && time >= TIMES_MEDIAN * crew->median;
    /* Where a thread idles in a sleep, its waits for replies are taken for the ends of its turns.
     */
    const struct scene_thread *thread = scene_find(scene, turn->task.pid, turn->task.tid);
    enum awaited awaited = waits_cause(scene->model, &scene->keys, turn->tags).awaited;
    bool has_clients = thread && thread->has_clients;
    bool may_be_idle =
        (awaited == AWAITED_WORK || (awaited == AWAITED_TIME && thread && !thread->idle)) &&
        !has_clients && !crew->has_spans;
    if (!is_comparable || may_be_idle || time < SLOW_TURN ||
        (turn->flags & (TURN_UNPROVEN | TURN_NESTED | TURN_CUT_OFF)) ||
        (crew->has_spans && !(turn->flags & TURN_IS_SPAN)))
        return;
    int64_t from = turn->start_us / 1000, to = from + turn->length_ns / MILLISECOND;
    crew->when = crew->slow_count
                     ? (struct range){MIN(crew->when.from, from), MAX(crew->when.to, to)}
                     : (struct range){from, to};
    crew->has_clients |= has_clients;
    crew->slow_count++;
    crew->slow_time += time;
    if (time > crew->slowest_time) {
        crew->slowest_time = time;
        crew->slowest = *turn;
    }
}

static bool is_much(const struct scene *scene, const struct crew *crew, bool waits_for_disk) {
    if (waits_for_disk)
        return crew->slow_time >= DISK_SHARE * scene->length;
    return crew->slow_count > 1 || crew->slow_time >= VERY_SLOW_TURN;
}

static void report(const struct scene *scene, const struct crew *crew, finding_list *found) {
    const struct model *model = scene->model;
    const struct turn *turn = &crew->slowest;
    struct wait_cause cause = waits_cause(model, &scene->keys, turn->tags);
    bool computes = (double)turn->cpu_ns >= crew->slowest_time / 2;
    struct stack_sums sums = {0};
    for (size_t i = 0; i < turn->sample_count; i++)
        stack_sums_add(&sums, turn->samples[i].stack, (double)turn->samples[i].value_ns);
    struct finding finding = {
        FINDING_STALL,
        is_much(scene, crew, !computes && text_starts_with(model_text(model, cause.on), "file")) &&
            (crew->has_clients || crew->has_spans ||
             crew->count >= LEAST_TURNS_A_SECOND * scene->length / SECOND),
        /* Whatever came meanwhile waited too. */
        .weight = 1 + crew->slow_time / scene->length,
        .subject = crew->name,
        .range = {MAX(crew->when.from, scene->range.from), scene->range.to},
        .place = place_take(&sums, model),
        .target = computes ? NAME_NONE : cause.on,
        .evidence = {computes ? "cpu" : "offcpu", .pid = turn->task.pid, .range = scene->range},
    };
    name_id took = tags_value(&model->tags, turn->tags, names_find(&model->names, TAG_TOOK));
    if (took || finding.target) {
        finding.evidence.key = finding.target ? TAG_ON : TAG_TOOK;
        finding.evidence.value = model_text(model, finding.target ?: took);
    }
    finding_say(&finding, "%.0f %s%s of %s took %s%s", crew->slow_count,
                crew->has_spans ? "span" : "turn", crew->slow_count > 1 ? "s" : "",
                model_text(model, crew->name), crew->slow_count > 1 ? "up to " : "",
                units_format((double)turn->length_ns, "nanoseconds").text);
    if (crew->count)
        finding_say(&finding, ", where half of all take under %s",
                    units_format(crew->median, "nanoseconds").text);
    finding_say(&finding, ". The slowest %s%s%s.",
                computes         ? "was busy on the CPU"
                : finding.target ? "waited for "
                                 : "waited",
                model_text(model, finding.target), place_clause(model, "in", finding.place).text);
    finding_add_figure(&finding, "slow_turns", crew->slow_count);
    finding_add_figure(&finding, "turns", crew->count);
    finding_add_figure(&finding, "max_ms", (double)turn->length_ns / MILLISECOND);
    if (crew->count)
        finding_add_figure(&finding, "p50_ms", crew->median / MILLISECOND);
    array_push(found, finding);
}

static struct crew *crew_of(crew_list *crews, struct map *positions, name_id name) {
    return map_item(positions, crews, name, (struct crew){name});
}

void rule_stall(const struct scene *scene, finding_list *found) {
    const struct history *history = &scene->model->history;
    struct span span = history_span(history, scene->range);
    crew_list crews = {0};
    struct map positions = {0};
    struct batch batch = {0};
    turn_list turns = {0};
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(history->slices.items[i], SLICE_TURN_COUNTS | SLICE_TURNS, &batch);
        array_each (count, &batch.turn_counts) {
            struct crew *crew = crew_of(&crews, &positions, count->task.thread);
            crew->counts[MIN(count->bucket, TURN_BUCKETS - 1)] += (double)count->count;
            crew->count += (double)count->count;
            crew->has_spans |= count->tags != TAGS_NONE;
        }
        array_each (turn, &batch.turns)
            if ((double)turn->length_ns >= SLOW_TURN &&
                (!(turn->flags & TURN_RUNNING) || i + 1 == span.last) &&
                (!scene->pid || turn->task.pid == scene->pid))
                array_push(&turns, *turn);
    }
    array_each (crew, &crews)
        crew->median = median_of(crew);
    array_each (turn, &turns)
        note_turn(scene, crew_of(&crews, &positions, turn->task.thread), turn);
    array_each (crew, &crews)
        if (crew->slow_count)
            report(scene, crew, found);
    array_free(&turns);
    array_free(&crews);
    map_free(&positions);
    batch_free(&batch);
}
