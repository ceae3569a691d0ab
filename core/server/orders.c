#include "core/server/orders.h"

#include "core/analysis/dataset.h"
#include "core/analysis/threads.h"
#include "core/base/file.h"
#include "core/formats/save.h"
#include "core/formats/text.h"
#include "core/server/waiting.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ORDERS = 64, PIPE_PATIENCE_SECONDS = 60 };

#define NAMING_PATIENCE (3 * SECOND)
#define DELIVERY_PATIENCE (60 * SECOND)

static void hang_up(struct order *order) {
    if (order->connection >= 0)
        close(order->connection);
    order->connection = -1;
}

static void reply_at_once(struct order *order, bool is_done, uint64_t amount) {
    send(order->connection, &(struct reply){is_done, amount}, sizeof(struct reply),
         MSG_DONTWAIT | MSG_NOSIGNAL);
    hang_up(order);
}

static void release(struct order *order) {
    hang_up(order);
    if (order->target >= 0)
        close(order->target);
    array_free(&order->answer);
}

static void remove_order(struct orders *orders, size_t index) {
    release(&orders->all.items[index]);
    array_remove(&orders->all, index, 1);
}

static struct order *begun_by(const struct orders *orders, pid_t pid) {
    array_each (order, &orders->all)
        if (order->pid == pid && order->kind == GREETING_BEGIN)
            return order;
    return NULL;
}

void orders_take(struct orders *orders, const struct process *process,
                 const struct greeting *request, int connection, int target) {
    bool has_range = request->kind == GREETING_BEGIN || request->kind == GREETING_TIMED;
    struct order order = {
        .kind = (enum greeting_kind)request->kind,
        .stage = has_range ? ORDER_STARTING : ORDER_ENDING,
        .pid = process->shown_pid,
        .format = (enum request_format)request->request.format,
        .range = RANGE_ALL,
        .length = request->request.milliseconds * MILLISECOND,
        .connection = connection,
        .target = target,
    };
    memcpy(order.profile, request->request.profile, sizeof order.profile - 1);
    waiting_unwatch(connection);
    /* A begin replaces one that the process made before an exec, or never ended. */
    struct order *begun = order.kind == GREETING_END || order.kind == GREETING_BEGIN
                              ? begun_by(orders, order.pid)
                              : NULL;
    if (begun && order.kind == GREETING_END) {
        order.range = begun->range;
        memcpy(order.profile, begun->profile, sizeof order.profile);
    }
    if (begun)
        remove_order(orders, (size_t)(begun - orders->all.items));
    if (request->kind > GREETING_TIMED || order.format > FORMAT_D3 ||
        orders->all.count >= MAX_ORDERS || (order.kind == GREETING_END && !begun)) {
        reply_at_once(&order, false, 0);
        release(&order);
        return;
    }
    array_push(&orders->all, order);
}

int64_t orders_next_tick(const struct orders *orders) {
    int64_t next = INT64_MAX;
    array_each (order, &orders->all) {
        if (order->stage == ORDER_STARTING || order->stage == ORDER_ENDING)
            return 0;
        if (order->stage == ORDER_RUNNING && order->kind == GREETING_TIMED)
            next = MIN(next, order->deadline);
    }
    return next;
}

static bool is_watched(const struct sampler *sampler, pid_t shown_pid) {
    array_each (process, &sampler->processes)
        if ((*process)->shown_pid == shown_pid && !(*process)->has_ended)
            return true;
    return false;
}

void orders_after_tick(struct orders *orders) {
    struct sampler *sampler = orders->sampler;
    struct history *history = &sampler->model->history;
    history->held_from = RANGE_END;
    for (size_t i = orders->all.count; i--;) {
        struct order *order = &orders->all.items[i];
        bool is_over = order->stage == ORDER_RUNNING &&
                       (!is_watched(sampler, order->pid) ||
                        (order->kind == GREETING_TIMED && sampler->now >= order->deadline));
        if (order->stage == ORDER_STARTING) {
            order->stage = ORDER_RUNNING;
            order->range.from = history_end(history);
            order->deadline = sampler->now + order->length;
            reply_at_once(order, true, 0);
        } else if (is_over && order->kind == GREETING_BEGIN) {
            remove_order(orders, i);
            continue;
        } else if (is_over || order->stage == ORDER_ENDING) {
            order->stage = ORDER_NAMING;
            order->range.to = history_end(history);
            order->deadline = sampler->now + NAMING_PATIENCE;
        }
        if (order->range.from >= 0)
            history->held_from = MIN(history->held_from, order->range.from);
    }
}

bool orders_want_names(const struct orders *orders) {
    array_each (order, &orders->all)
        if (order->kind != GREETING_COUNT && order->stage != ORDER_DELIVERING)
            return true;
    return false;
}

/* Gives what a count asks for, or appends the profile to the answer. */
static bool render(const struct model *model, struct order *order, uint64_t *count) {
    struct query query = {.filter.pid = order->pid};
    struct error error;
    const struct format *format = format_for_path(format_extensions[order->format], &error);
    if (!format || !dataset_choose(&query.dataset, model, order->profile, NULL, &error))
        return false;
    query.dataset.range = order->range;
    /* Each profile's count comes just before the amount that it is shown by. */
    if (order->kind == GREETING_COUNT && query.dataset.measure)
        query.dataset.measure--;
    struct selection selection;
    selection_init(&selection);
    selection_update(&selection, &query);
    *count = (uint64_t)selection.total;
    if (order->kind != GREETING_COUNT)
        format->write(&selection, &order->answer);
    selection_free(&selection);
    if (order->kind != GREETING_COUNT && format == &format_text &&
        dataset_measure(&query.dataset)->track == TRACK_THREADS) {
        thread_rows rows = {0};
        threads_alive_at(model, order->range.to, &query.filter, &rows);
        text_write_threads(model, &rows, order->range.to, false, &order->answer);
        array_free(&rows);
    }
    return true;
}

/* A pipe may stay full, so anything but a file is written by a child. */
static void write_to_target(const struct order *order) {
    struct stat status;
    bool is_file = fstat(order->target, &status) == 0 && S_ISREG(status.st_mode);
    pid_t child = is_file ? -1 : fork();
    if (child == 0 && fork() == 0) {
        dup2(order->target, STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        alarm(PIPE_PATIENCE_SECONDS);
        file_write_all(STDOUT_FILENO, order->answer.items, order->answer.count);
    }
    if (child == 0)
        _exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (is_file)
        file_write_all(order->target, order->answer.items, order->answer.count);
}

/* Returns false once the order is done with. */
static bool fulfil(struct sampler *sampler, struct order *order) {
    struct reply reply = {0};
    if (order->kind != GREETING_TIMED)
        buffer_add(&order->answer, &reply, sizeof reply);
    reply.is_done = render(sampler->model, order, &reply.amount);
    if (order->kind == GREETING_TIMED) {
        write_to_target(order);
        return false;
    }
    if (order->kind != GREETING_COUNT)
        reply.amount = order->answer.count - sizeof reply;
    memcpy(order->answer.items, &reply, sizeof reply);
    order->stage = ORDER_DELIVERING;
    order->deadline = sampler->now + DELIVERY_PATIENCE;
    waiting_watch(order->connection, EPOLLOUT, (struct wake){WAKE_OTHER});
    return true;
}

static bool deliver(struct order *order, int64_t now) {
    ssize_t sent = send(order->connection, order->answer.items + order->sent,
                        order->answer.count - order->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    order->sent += (size_t)MAX(sent, 0);
    return order->sent < order->answer.count && (sent >= 0 || errno == EAGAIN) &&
           now < order->deadline;
}

void orders_work(struct orders *orders, bool are_names_ready) {
    int64_t now = orders->sampler->now;
    for (size_t i = orders->all.count; i--;) {
        struct order *order = &orders->all.items[i];
        bool is_ripe = order->stage == ORDER_NAMING &&
                       (are_names_ready || order->kind == GREETING_COUNT || now > order->deadline);
        if ((is_ripe && !fulfil(orders->sampler, order)) ||
            (order->stage == ORDER_DELIVERING && !deliver(order, now)))
            remove_order(orders, i);
    }
}

void orders_finish(struct orders *orders) {
    array_each (order, &orders->all)
        if (order->kind == GREETING_TIMED && order->stage == ORDER_RUNNING)
            order->stage = ORDER_NAMING;
    orders_work(orders, true);
    while (orders->all.count)
        remove_order(orders, 0);
    array_free(&orders->all);
}
