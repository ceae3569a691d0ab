/* A few turns or spans that are far slower than the rest, and what they did. */
#include "core/findings/causes.h"
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/units.h"

/* Of a turn's own time, without its waits for a CPU. People notice 100 ms, and the requests that
 * queue behind a turn of half that soon add up to it. */
static const double SLOW_TURN = 50 * MILLISECOND;
/* One alone may be a program's start, unless it is this long. */
static const double VERY_SLOW_TURN = 250 * MILLISECOND;
/* Ordinary requests differ by less than this from their median. */
enum { TIMES_MEDIAN = 10 };
/* With fewer turns there is no "rest" to compare with. */
enum { LEAST_TURNS = 10 };
/* A thread with no clients that wakes less often is a timer, whose jobs may take their time. */
static const double LEAST_TURNS_A_SECOND = 15;
/* Where a woken thread waits this long for a CPU, so do its peers and the holders of its locks.
 * Their worst moments come to less than that share of the time. */
static const double LATE_WAKE_UP = 1 * MILLISECOND, BUSY_MACHINE_SHARE = 0.08;

/* The threads of one name. */
struct crew {
    name_id name;
    double counts[TURN_BUCKETS], count, median;
    bool has_clients, has_spans, is_seldom_idle;
    double slow_count, slow_time;
    double slow_cpu, longest;
    int32_t pid;
    size_t shortest_class;
    struct stack_sums cpu_stacks;
    ARRAY(struct activity) waits; /* Of the slow turns, by target. */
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

/* Time spent ready to run is the machine's doing, and says nothing of the turn. */
static void add_samples(const struct scene *scene, struct crew *crew, const struct turn *turn,
                        size_t thread) {
    for (size_t i = 0; i < turn->sample_count; i++) {
        const struct turn_sample *sample = &turn->samples[i];
        struct wait_cause cause = waits_cause(scene->model, &scene->keys, sample->tags);
        enum thread_state state = thread_state_parse(model_text(scene->model, cause.state));
        if (state == STATE_RUNNING || !cause.state)
            stack_sums_add(&crew->cpu_stacks, sample->stack, (double)sample->value_ns);
        if (thread_state_wants_cpu(state) || !cause.state)
            continue;
        struct activity *sum = NULL;
        array_each (wait, &crew->waits)
            sum = wait->on == cause.on && wait->stack == sample->stack ? wait : sum;
        if (!sum)
            array_push(&crew->waits,
                       (struct activity){thread, state, cause.awaited, cause.on, sample->stack});
        (sum ?: &array_last(&crew->waits))->time += (double)sample->value_ns;
    }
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
    struct wait_cause cause = waits_cause(scene->model, &scene->keys, turn->tags);
    enum awaited awaited = cause.awaited;
    /* A first thread that has started many others seems to serve them, and then waits for them. */
    if (turn->task.tid == turn->task.pid &&
        thread_state_parse(model_text(scene->model, cause.state)) == STATE_JOIN)
        awaited = AWAITED_WORK;
    bool has_clients = thread && thread->has_clients;
    bool may_be_idle =
        (awaited == AWAITED_WORK || (awaited == AWAITED_TIME && thread && !thread->idle)) &&
        !has_clients && !crew->has_spans;
    if (!thread || thread->is_deadlocked || !is_comparable || may_be_idle || time < SLOW_TURN ||
        (turn->flags & (TURN_UNPROVEN | TURN_NESTED | TURN_CUT_OFF)) ||
        (crew->has_spans && !(turn->flags & TURN_IS_SPAN)))
        return;
    int64_t from = turn->start_us / 1000, to = from + turn->length_ns / MILLISECOND;
    crew->when = crew->slow_count
                     ? (struct range){MIN(crew->when.from, from), MAX(crew->when.to, to)}
                     : (struct range){from, to};
    crew->has_clients |= has_clients;
    size_t took = took_class_of(turn->length_ns);
    crew->shortest_class = crew->slow_count ? MIN(crew->shortest_class, took) : took;
    crew->pid = !crew->slow_count || crew->pid == turn->task.pid ? turn->task.pid : 0;
    crew->slow_count++;
    crew->slow_time += time;
    crew->is_seldom_idle |= thread->idle < thread->life / 2;
    crew->slow_cpu += MIN((double)turn->cpu_ns, time);
    crew->longest = MAX(crew->longest, (double)turn->length_ns);
    add_samples(scene, crew, turn, scene_position(scene, thread));
}

/* `wait` is what the slow turns mostly did; NULL for the CPU. */
static bool is_much(const struct scene *scene, const struct crew *crew,
                    const struct activity *wait) {
    if (wait && wait_is_on(scene, wait, "file"))
        return crew->slow_time >= LOOP_FILE_SHARE * scene->length;
    const struct scene_thread *waiter = wait ? &scene->threads.items[wait->thread] : NULL;
    if (wait && wait->awaited != AWAITED_TIME &&
        waiter->ready > LATE_WAKE_UP * (double)waiter->row.switches)
        return crew->slow_time >= BUSY_MACHINE_SHARE * scene->length;
    return crew->slow_count > 1 || crew->slow_time >= VERY_SLOW_TURN;
}

static double weight_of(const struct scene *scene, const struct crew *crew) {
    /* From outside, a loop that is seldom idle seems to have long turns. The rules that say why it
     * is so full come first. */
    if (!crew->count && crew->is_seldom_idle)
        return WEIGHT_UNSURE;
    /* Whatever came meanwhile waited too. */
    return 1 + crew->slow_time / scene->length;
}

static void tell_wait(const struct scene *scene, struct activity wait, struct finding *finding) {
    finding->place = place_of_stack(scene->model, wait.stack);
    finding_say(finding, " %s%s.",
                wait.awaited == AWAITED_TIME
                    ? "asleep"
                    : phrase_of("waiting %s", wait_describe(scene, &wait).text).text,
                place_clause(scene->model, "in", finding->place).text);
    if (!wait.on) {
        finding->evidence.type = "offcpu";
        return;
    }
    struct chain chain = chain_follow(scene, wait);
    /* What a thread at the other end usually does says nothing of these few moments. */
    if (!wait_is_for_lock(scene, &wait) || chain.is_inferred)
        chain = (struct chain){{wait}, 1};
    causes_tell(scene, &chain, false, finding);
}

/* A sync to a quick disk is mostly the kernel's work, and only its waits name the file. */
static void tell_lesser_wait(const struct scene *scene, const struct crew *crew,
                             const struct activity *wait, struct finding *finding) {
    static const double NOTABLE_SHARE = 0.1;
    if (!wait->on || wait->time < NOTABLE_SHARE * crew->slow_time)
        return;
    finding->target = wait->on;
    finding_say(finding, " Another %.0f%% went to waiting %s.", 100 * wait->time / crew->slow_time,
                wait_describe(scene, wait).text);
}

static void report(const struct scene *scene, struct crew *crew, finding_list *found) {
    const struct model *model = scene->model;
    struct activity wait = {0};
    array_each (each, &crew->waits)
        wait = each->time > wait.time ? *each : wait;
    bool computes = crew->slow_cpu >= crew->slow_time / 2 || wait.time <= 0;
    struct finding finding = {
        FINDING_STALL,
        is_much(scene, crew, computes ? NULL : &wait) &&
            (crew->has_clients || crew->has_spans ||
             crew->count >= LEAST_TURNS_A_SECOND * scene->length / SECOND),
        .weight = weight_of(scene, crew),
        .subject = crew->name,
        .range = {MAX(crew->when.from, scene->range.from), scene->range.to},
        .evidence = {"cpu", .pid = crew->pid, .range = scene->range,
                     .slower_than_ms = took_classes[crew->shortest_class].from_ns / MILLISECOND},
    };
    finding_say(&finding, "%.0f %s%s of %s took %s%s", crew->slow_count,
                crew->has_spans ? "span" : "turn", crew->slow_count > 1 ? "s" : "",
                model_text(model, crew->name), crew->slow_count > 1 ? "up to " : "",
                units_format(crew->longest, "nanoseconds").text);
    if (crew->count)
        finding_say(&finding, ", where half of all take under %s",
                    units_format(crew->median, "nanoseconds").text);
    finding_say(&finding, ". %s mostly", crew->slow_count > 1 ? "They were" : "It was");
    if (computes) {
        finding.place = place_take(&crew->cpu_stacks, model);
        finding_say(&finding, " busy on the CPU%s.", place_clause(model, "in", finding.place).text);
        tell_lesser_wait(scene, crew, &wait, &finding);
    } else {
        tell_wait(scene, wait, &finding);
    }
    finding_add_figure(&finding, "slow_turns", crew->slow_count);
    finding_add_figure(&finding, "turns", crew->count);
    finding_add_figure(&finding, "max_ms", crew->longest / MILLISECOND);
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
    array_each (crew, &crews) {
        if (crew->slow_count)
            report(scene, crew, found);
        stack_sums_free(&crew->cpu_stacks);
        array_free(&crew->waits);
    }
    array_free(&turns);
    array_free(&crews);
    map_free(&positions);
    batch_free(&batch);
}
