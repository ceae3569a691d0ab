/* spans SCENE: uses spans and tags, well and badly. */
#include "../answers/answer.h"

#include <proftop.h>
#include <sys/mman.h>
#include <sys/time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void in_get(void) {
    spin(2000);
}

KEEP_NAME static void in_put(void) {
    spin(6000);
}

KEEP_NAME static void between(void) {
    spin(3000);
}

/* Each span lasts a few microseconds. */
static void *brief_spans(void *count) {
    for (double end = thread_cpu() + 0.6; thread_cpu() < end; *(long *)count += 100)
        for (int i = 0; i < 100; i++) {
            proftop_span_begin("get");
            in_get();
            proftop_span_end();
            between();
            proftop_span_begin("put");
            in_put();
            proftop_span_end();
        }
    return NULL;
}

static void brief(void) {
    long count = 0;
    brief_spans(&count);
    pthread_join(start(brief_spans, &count), NULL);
    printf("each %ld\n", count);
}

static void *one_short_span(void *unused) {
    proftop_span_begin("get");
    for (double end = thread_cpu() + 0.02; thread_cpu() < end;)
        in_get();
    proftop_span_end();
    return unused;
}

static void short_threads(void) {
    for (int i = 0; i < 30; i++)
        pthread_join(start(one_short_span, NULL), NULL);
}

static void *hold_lock(void *unused) {
    proftop_span_begin("holder");
    pthread_mutex_lock(&lock);
    sleep_for(0.3);
    pthread_mutex_unlock(&lock);
    proftop_span_end();
    return unused;
}

static void every_profile(void) {
    pthread_t holder = start(hold_lock, NULL);
    while (pthread_mutex_trylock(&lock) == 0) {
        pthread_mutex_unlock(&lock);
        sleep_for(0.001);
    }
    proftop_span_begin("request");
    proftop_tag("user", "ann");
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    pthread_join(holder, NULL);
    (void)COMPUTE(0.1);
    for (int i = 0; i < 64; i++)
        *(char *volatile *)malloc(100000) = NULL;
    CHECK(mmap(NULL, 1 << 24, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED, "%m");
    stand_by();
}

/* Allocations are all sampled here, so each size shows exactly which tags it had. */
KEEP_NAME static void leave_mark(size_t size) {
    *(char *volatile *)malloc(size) = NULL;
} /* NOLINT(clang-analyzer-unix.Malloc): the block is to stay. */

static void scopes(void) {
    char name[100] = "outer";
    proftop_span_end();
    proftop_tag("role", "worker");
    proftop_span_begin(name);
    memset(name, 'x', sizeof name - 1);
    proftop_tag("user", "ann");
    leave_mark(1001);
    proftop_span_begin(name);
    proftop_tag("user", "bob");
    proftop_tag("role", NULL);
    leave_mark(1002);
    proftop_span_end();
    leave_mark(1003);
    proftop_span_end();
    proftop_span_end();
    leave_mark(1004);
    proftop_span_begin(NULL);
    proftop_tag(NULL, "x");
    proftop_tag("state", "x");
    proftop_tag("role", "line\nbreak");
    leave_mark(1005);
    for (char key[] = "a"; *key < 'i'; ++*key)
        proftop_tag(key, "1");
    leave_mark(1006);
    proftop_span_end();
}

static void deep(void) {
    char name[16];
    for (int depth = 1; depth <= 1000; depth++) {
        snprintf(name, sizeof name, "level %d", depth);
        proftop_span_begin(name);
    }
    leave_mark(1001);
    for (int depth = 1000; depth > 2; depth--)
        proftop_span_end();
    leave_mark(1002);
    proftop_span_end();
    proftop_span_end();
    leave_mark(1003);
}

static void forks(void) {
    proftop_span_begin("parent");
    proftop_tag("user", "ann");
    pid_t child = fork();
    if (child == 0) {
        leave_mark(1001);
        proftop_span_end();
        proftop_span_begin("child");
        leave_mark(1002);
        proftop_span_end();
        exit(0);
    }
    reap(child, 0, "the child");
    leave_mark(1003);
    proftop_span_end();
}

static void restarts(void) {
    proftop_span_begin("while off");
    CHECK(proftop_start(&(struct proftop_options){sizeof(struct proftop_options),
                                                  .output = "first.proftop"}) == PROFTOP_OK,
          "%s", proftop_start_error());
    proftop_span_begin("first");
    proftop_stop();
    proftop_tag("user", "while off");
    CHECK(proftop_start(&(struct proftop_options){sizeof(struct proftop_options), "second.sock",
                                                  "second.proftop"}) == PROFTOP_OK,
          "%s", proftop_start_error());
    leave_mark(1001);
    proftop_span_end();
    proftop_span_begin("second");
    leave_mark(1002);
    proftop_span_end();
    proftop_span_end();
}

static void *exit_inside(void *unused) {
    proftop_span_begin("abandoned");
    sleep_for(0.05);
    pthread_exit(unused);
}

static void *mark_afresh(void *unused) {
    proftop_tag("thread number", "2");
    leave_mark(1001);
    return unused;
}

static void unended(void) {
    pthread_join(start(exit_inside, NULL), NULL);
    pthread_join(start(mark_afresh, NULL), NULL);
    proftop_span_begin("never ended");
    stand_by();
}

static void *span_once(void *name) {
    pthread_setname_np(pthread_self(), name);
    proftop_span_begin(name);
    proftop_span_end();
    return NULL;
}

static void successors(void) {
    pthread_join(start(span_once, "first"), NULL);
    pthread_join(start(span_once, "second"), NULL);
    pthread_join(start(span_once, "third"), NULL);
}

static void million(void) {
    char value[16];
    for (int i = 0; i < 1000000; i++) {
        snprintf(value, sizeof value, "%d", i);
        proftop_span_begin(i % 2 ? "steady" : value);
        proftop_tag("request", value);
        if (i == 999999) {
            proftop_tag("user", "ann");
            leave_mark(1001);
        }
        proftop_span_end();
    }
}

KEEP_NAME static void first_half(void) {
    (void)COMPUTE(0.6);
}

static void lasting(void) {
    proftop_span_begin("long");
    proftop_span_begin("inner");
    first_half();
    proftop_span_end();
    sleep_for(0.6);
    proftop_span_end();
    (void)COMPUTE(0.1);
}

static void touches(void) {
    enum { BYTES = 64 << 20 };
    sleep_for(0.5);
    proftop_span_begin("touching");
    volatile char *block = malloc(BYTES);
    for (size_t at = 0; at < BYTES; at += 4096) {
        block[at] = 1;
        if (at % (1 << 20) == 0)
            sleep_for(0.005);
    }
    proftop_span_end();
    sleep_for(0.3);
}

static volatile sig_atomic_t interruptions;

static void span_in_handler(int signal) {
    proftop_span_begin("handler");
    proftop_span_end();
    interruptions++;
}

static void interrupted(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = span_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (interruptions < 300) {
        proftop_span_begin("request");
        proftop_span_end();
    }
    signal(SIGALRM, SIG_IGN);
    proftop_tag("user", "ann");
    leave_mark(1001);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"brief", brief},
                  {"short_threads", short_threads},
                  {"every_profile", every_profile},
                  {"scopes", scopes},
                  {"deep", deep},
                  {"forks", forks},
                  {"restarts", restarts},
                  {"unended", unended},
                  {"million", million},
                  {"lasting", lasting},
                  {"touches", touches},
                  {"interrupted", interrupted},
                  {"successors", successors}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            errno = EDOM;
            proftop_span_end();
            CHECK(errno == EDOM, "errno changed");
            scenes[i].play();
            puts("ok");
            return 0;
        }
    return 2;
}
