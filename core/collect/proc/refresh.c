#include "core/collect/proc/refresh.h"

#include "core/collect/sink/sink.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/state/code_updates.h"

#include <stdio.h>
#include <sys/stat.h>

/* Another thread may rename a sleeper, and the kernel may page a sleeping process out. So this
 * often everything is read, whether or not it has run. */
#define FULL_REFRESH_PAUSE (5 * SECOND)
#define FULL_REFRESH_PAUSE_PER_THREAD (20 * MILLISECOND)

static bool has_lost_ring(const struct process *process) {
    struct buffer maps = {0};
    bool is_lost = proc_read_file(process->code.tid, "maps", &maps) && maps.count &&
                   !strstr(maps.items, "memfd:proftop-ring");
    array_free(&maps);
    return is_lost;
}

void refresh_image(struct process *process) {
    char path[48];
    struct stat program;
    struct task_stat first;
    snprintf(path, sizeof path, "/proc/%d/exe", process->code.tid);
    if (stat(path, &program) != 0 || program.st_ino == process->proc->program_inode)
        return;
    bool has_changed = process->proc->program_inode && !process->has_perf_events;
    if (process->probes.header ? process_has_live_ring(process) && has_lost_ring(process)
                               : has_changed) {
        bool is_named = proc_read_stat_of(process->proc_pid, process->proc_pid, &first);
        process->session->hooks->exec(process, is_named ? first.name : "", process->image_since);
    }
    process->proc->program_inode = program.st_ino;
    code_updates_open_all(process);
}

static void find_threads(struct process *process, bool is_full) {
    struct proc_process *own = process->proc;
    int64_t known = 0;
    array_each (thread, &process->threads)
        known += !(*thread)->has_ended;
    bool suspects = own->status.threads > known || !known || is_full;
    /* With probes, a missing thread is usually about to announce itself, so it gets one tick. */
    bool scans = process->has_probes ? suspects && (own->suspects_more_threads || !known)
                                     : suspects || !process->has_perf_events;
    size_t before = process->threads.count;
    if (scans)
        thread_scan(process, false);
    /* A scan that found some may have missed others, and an idle process would bring no second. */
    own->suspects_more_threads = suspects && (!scans || process->threads.count > before);
}

void refresh_process(struct process *process, bool has_run) {
    struct proc_process *own = process->proc;
    int64_t pause =
        FULL_REFRESH_PAUSE + (int64_t)process->threads.count * FULL_REFRESH_PAUSE_PER_THREAD;
    bool is_full = process->session->now - own->fully_refreshed_at > pause;
    if (is_full)
        own->fully_refreshed_at = process->session->now;
    else if (!has_run && !own->suspects_more_threads)
        return;
    struct thread *thread = thread_any_live(process);
    struct task_status status;
    if (thread) {
        pid_t tid = thread->files.tid;
        code_map_use_thread(&process->code, tid,
                            process->pid == process->proc_pid ? tid : process->pid);
        if (proc_read_status(&thread->files, &status) && status.rss)
            own->status = status;
        refresh_image(process);
        code_map_name_generated_code(&process->code);
    }
    find_threads(process, is_full);
}

void refresh_thread(struct process *process, struct thread *thread) {
    const struct thread_account *account = thread->account;
    int64_t now = process->session->now;
    struct task_stat stat;
    bool is_due = account->cpu_clock != account->reported.cpu_clock ||
                  now - account->time.born < 2 * TICK_INTERVAL ||
                  process->proc->fully_refreshed_at == now;
    if (is_due && proc_read_stat(&thread->files, &stat)) {
        sink_rename_thread(process, thread, stat.name);
        thread_time_note_stat(thread, &stat);
    }
}

void refresh_add_readings(struct process *process) {
    sink_count(process, SERIES_RSS, process->proc->status.rss);
    sink_count(process, SERIES_RSS_ANONYMOUS, process->proc->status.rss_anonymous);
    sink_count(process, SERIES_RSS_FILE, process->proc->status.rss_file);
    struct thread_limits *limits = &process->proc->thread_limits;
    thread_limits_update(limits, process, process->proc->status.threads,
                         process->account->counts[SERIES_ENDED_STACKS]);
    sink_count(process, SERIES_THREAD_LIMIT, limits->threads);
    sink_count(process, SERIES_THREAD_LIMIT_CAUSE, limits->cause);
    sink_count(process, SERIES_STACK_LIMIT, limits->stacks);
}
