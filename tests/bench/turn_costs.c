/* What the probes add to a turn and to a span, in nanoseconds of the thread's CPU time. Each is the
 * least of many short rounds, since a busy machine only ever adds to one. */
#include "../hosts/answers/answer.h"

#include <dlfcn.h>
#include <sys/epoll.h>

enum { ROUNDS = 400, CALLS = 10000 };

typedef int epoll_wait_function(int epoll, struct epoll_event *events, int room, int timeout);

static double time_waits(epoll_wait_function *wait, int epoll) {
    struct epoll_event event;
    double began = thread_cpu();
    for (int i = 0; i < CALLS; i++)
        wait(epoll, &event, 1, 0);
    return (thread_cpu() - began) * 1e9 / CALLS;
}

static double time_spans(void (*begin)(const char *name), void (*end)(void)) {
    static const char *const names[] = {"/cart", "GET /api/v2/orders", "checkout", "/search"};
    double began = thread_cpu();
    for (int i = 0; i < CALLS; i++) {
        begin(names[i % 4]);
        end();
    }
    return (thread_cpu() - began) * 1e9 / CALLS;
}

static void keep_least(double *least, double value) {
    *least = value < *least ? value : *least;
}

int main(void) {
    epoll_wait_function *plain = dlsym(dlopen("libc.so.6", RTLD_NOW), "epoll_wait");
    void (*begin)(const char *) = dlsym(RTLD_DEFAULT, "proftop_span_begin");
    void (*end)(void) = dlsym(RTLD_DEFAULT, "proftop_span_end");
    CHECK(begin && plain != epoll_wait, "the probes are not preloaded");
    int epoll = epoll_create1(0);
    double bare = 1e9, hooked = 1e9, span = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        keep_least(&bare, time_waits(plain, epoll));
        keep_least(&hooked, time_waits(epoll_wait, epoll));
        keep_least(&span, time_spans(begin, end));
    }
    printf("%f %f\n", hooked - bare, span);
    return 0;
}
