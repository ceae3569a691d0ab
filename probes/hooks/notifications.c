/* Hooks on SIGEV_THREAD notifications, whose threads bypass the hook on pthread_create. */
#include "probes/libc/real.h"
#include "probes/record/threads.h"
#include "probes/signals/sample_handler.h"

typedef void callback(union sigval value);

/* A callback gets only its value, so each distinct function has a starter of its own. */
#define STARTERS(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { STARTER_COUNT = 16 };

static callback *_Atomic callbacks[STARTER_COUNT];

__attribute__((noinline)) static void start_callback(union sigval value, size_t number) {
    threads_ensure_known();
    callbacks[number](value);
}

#define DEFINE_STARTER(number)                         \
    static void starter_##number(union sigval value) { \
        start_callback(value, number);                 \
    }
STARTERS(DEFINE_STARTER)

static callback *starter_for(callback *function) {
#define TRY_STARTER(number)                                                                  \
    if (atomic_compare_exchange_strong(&callbacks[number], &(callback *){NULL}, function) || \
        callbacks[number] == function)                                                       \
        return starter_##number;
    STARTERS(TRY_STARTER)
    return function;
}

static struct sigevent *with_starter(const struct sigevent *event, struct sigevent *copy) {
    if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function)
        return (struct sigevent *)event;
    *copy = *event;
    copy->sigev_notify_function = starter_for(event->sigev_notify_function);
    return copy;
}

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    struct sigevent copy;
    int result = REAL(timer_create)(clock, with_starter(event, &copy), timer);
    sample_handler_reclaim();
    return result;
}

EXPORT int mq_notify(mqd_t queue, const struct sigevent *event) {
    struct sigevent copy;
    int result = REAL(mq_notify)(queue, with_starter(event, &copy));
    sample_handler_reclaim();
    return result;
}
