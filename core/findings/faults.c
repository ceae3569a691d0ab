/* Time that goes to paging: in waits for the disk, or in touching the same memory afresh. */
#include "core/findings/rules.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <math.h>

/* In threads. A page from the disk stops a thread at any instruction, with its locks held. */
static const double PAGE_WAIT_LOAD = 0.2;
/* A fast disk makes for short waits, and most of the cost is then CPU time in the kernel. It shows
 * in a thread that is seen to wait for pages, and sleeps about once for each of this many faults.
 */
static const double READS_A_SECOND = 500, SEEN_WAITING_SHARE = 0.005, SLEEPS_TOLERANCE = 0.25;
/* A fault with its zeroing and unmapping takes 1 to 3 us, so these take a tenth of the CPU time or
 * more, and of a core a few hundredths. */
static const double FAULTS_A_CPU_SECOND = 80000, FAULTS_A_SECOND = 20000;
/* A process that wants less of a core than this loses too little to them. */
static const double LEAST_CORES = 0.15;
/* Zeroing a huge page takes about as long as the faults of an eighth of its small pages. */
enum { HUGE_PAGE_SAVING = 8 };
/* A program that grows must touch each page once. The smallest pages give the safest bound. */
enum { TIMES_GROWTH = 4, SMALLEST_PAGE = 4096 };

/* A busy machine slows the faults with all else, so time without a core does not count. */
static double own_time(const struct scene *scene, const struct scene_thread *thread) {
    return MAX(scene->length - thread->ready, scene->length / 10);
}

static bool reads_at_each_fault(const struct scene *scene, const struct scene_thread *thread) {
    double faults = (double)thread->row.faults;
    return faults * SECOND >= READS_A_SECOND * own_time(scene, thread) &&
           fabs((double)thread->row.switches - faults) <= SLEEPS_TOLERANCE * faults;
}

static void find_page_waits(const struct scene *scene, finding_list *found) {
    name_id on = names_find(&scene->model->names, "page fault");
    struct stack_sums sums = {0};
    double *waited = memory_zeroed(scene->threads.count + 1, sizeof *waited);
    double time = 0, load = 0, reads = 0;
    array_each (wait, &scene->waits)
        if (on && wait->on == on && scene_is_about(scene, &scene->threads.items[wait->thread])) {
            waited[wait->thread] += wait->time;
            stack_sums_add(&sums, wait->stack, wait->time);
        }
    array_each (thread, &scene->threads) {
        double lost = waited[scene_position(scene, thread)];
        time += lost;
        if (lost >= SEEN_WAITING_SHARE * own_time(scene, thread) &&
            reads_at_each_fault(scene, thread)) {
            lost += thread->cpu;
            reads += (double)thread->row.faults * SECOND / scene->length;
        }
        load += lost / own_time(scene, thread);
    }
    free(waited);
    struct finding finding = {
        FINDING_FAULTS,
        .is_problem = true,
        .weight = load,
        .range = scene->range,
        .place = place_take(&sums, scene->model),
        .target = on,
        .evidence = {"offcpu", NULL, TAG_ON, "page fault", scene->pid, scene->range},
    };
    if (finding.weight < PAGE_WAIT_LOAD)
        return;
    finding_say(&finding, "Waits for pages from the disk or swap take %.0f%% of a thread's time%s.",
                100 * time / scene->length, place_clause(scene->model, "in", finding.place).text);
    if (reads > 0)
        finding_say(&finding, " %.0f are read a second, which takes CPU time too.", reads);
    finding_add_figure(&finding, "lost_ms", time / MILLISECOND);
    array_push(found, finding);
}

static double resident_growth(const struct scene *scene, int32_t pid) {
    struct span span = history_span(&scene->model->history, scene->range);
    struct readings first, last;
    readings_of_span(scene->model, (struct span){span.first - (span.first > 0), span.first}, pid,
                     &first);
    readings_of_span(scene->model, (struct span){span.last - 1, span.last}, pid, &last);
    /* A process that has ended may have grown by any amount before that. */
    return last.values[SERIES_RSS]
               ? (double)last.values[SERIES_RSS] - (double)first.values[SERIES_RSS]
               : (double)INT64_MAX;
}

struct process_faults {
    struct task task;
    double faults, cpu;
    double cores; /* That it would use with the machine to itself. */
};

static double bytes_touched(const struct scene *scene, int32_t pid) {
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, scene->model, TRACK_FAULTS, scene->range, pid, 0);
    double bytes = stack_sums_rank(&sums);
    stack_sums_free(&sums);
    return bytes;
}

static bool churns(const struct scene *scene, const struct process_faults *process) {
    if (process->cores < LEAST_CORES || process->faults <= 0)
        return false;
    double bytes = MAX(bytes_touched(scene, process->task.pid), process->faults * SMALLEST_PAGE);
    double faults = MAX(process->faults, bytes / SMALLEST_PAGE / HUGE_PAGE_SAVING);
    double a_cpu_second = faults * SECOND / process->cpu;
    return a_cpu_second >= FAULTS_A_CPU_SECOND &&
           a_cpu_second * process->cores >= FAULTS_A_SECOND &&
           bytes >= TIMES_GROWTH * resident_growth(scene, process->task.pid);
}

static void judge_churn(const struct scene *scene, const struct process_faults *process,
                        finding_list *found) {
    const struct model *model = scene->model;
    int32_t pid = process->task.pid;
    double rate = process->faults * SECOND / scene->length;
    if (!churns(scene, process))
        return;
    struct finding finding = {
        FINDING_FAULTS,
        .is_problem = true,
        /* More than the saturation that it causes. */
        .weight = 1 + process->cpu / scene->length,
        .subject = process->task.process,
        .range = scene->range,
        .place = place_of_track(model, TRACK_FAULTS, scene->range, pid),
        .evidence = {"cpu", .pid = pid, .range = scene->range},
    };
    const struct profile *faults = catalog_find_track(&model->catalog, TRACK_FAULTS);
    if (faults && finding.place.line.function)
        finding.evidence.type = model_text(model, faults->name);
    else
        finding.place = place_of_track(model, TRACK_CPU, scene->range, pid);
    finding_say(&finding,
                "%s takes %.0f page faults a second%s, at %.0f%% of a core. It does not grow: it "
                "gives memory back, or forks, and touches it again.",
                model_text(model, process->task.process), rate,
                place_clause(model, "in", finding.place).text, 100 * process->cpu / scene->length);
    finding_add_figure(&finding, "faults_per_second", rate);
    finding_add_figure(&finding, "cores", process->cpu / scene->length);
    array_push(found, finding);
}

void rule_faults(const struct scene *scene, finding_list *found) {
    ARRAY(struct process_faults) processes = {0};
    struct map positions = {0};
    array_each (thread, &scene->threads) {
        struct task task = thread->row.task;
        if (!task.pid || !scene_is_about(scene, thread))
            continue;
        struct process_faults *process =
            map_item(&positions, &processes, (uint32_t)task.pid, (struct process_faults){task});
        process->faults += (double)thread->row.faults;
        process->cpu += thread->cpu;
        process->cores += thread->cpu / own_time(scene, thread);
    }
    array_each (process, &processes)
        judge_churn(scene, process, found);
    array_free(&processes);
    map_free(&positions);
    find_page_waits(scene, found);
}
