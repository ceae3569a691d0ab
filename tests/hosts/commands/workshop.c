/* Has a little of everything that the commands show. Usage: workshop [SECONDS]
 *
 * "main" computes in hot_loop now and then. "sleeper" waits in nap, and "waiter" for a lock
 * that "holder" never gives up. "rival" contends with main for another. keep_block holds 8 MiB, and
 * each SIGUSR1 makes grow hold 16 MiB more. With the library, it has a custom profile and meters.
 */
#include "proftop.h"
#include "tests/hosts/host.h"

#include <sys/mman.h>

#pragma weak proftop_profile_create
#pragma weak proftop_profile_add
#pragma weak proftop_gauge
#pragma weak proftop_gauge_set
#pragma weak proftop_counter
#pragma weak proftop_counter_add

static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t must_grow;
static void *volatile kept;
static _Atomic int named_threads;

static void take_name(const char *name) {
    pthread_setname_np(pthread_self(), name);
    named_threads++;
}

KEEP_NAME static void hot_loop(void) {
    for (double end = now() + 0.01; now() < end;)
        spin(100000);
}

KEEP_NAME static void *nap(void *name) {
    take_name(name);
    for (;;)
        pause();
}

KEEP_NAME static void *wait_for_lock(void *unused) {
    take_name("waiter");
    pthread_mutex_lock(&kept_lock);
    return NULL;
}

KEEP_NAME static void *hold_lock(void *unused) {
    pthread_mutex_lock(&kept_lock);
    start(wait_for_lock, NULL);
    return nap("holder");
}

KEEP_NAME static void *contend(void *unused) {
    take_name("rival");
    for (;;) {
        pthread_mutex_lock(&busy_lock);
        usleep(15000);
        pthread_mutex_unlock(&busy_lock);
        usleep(5000);
    }
}

KEEP_NAME static void keep_block(void) {
    kept = malloc(8 << 20);
    kept = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEP_NAME static void grow(void) {
    kept = malloc(16 << 20);
    must_grow = 0;
    puts("grown");
}

KEEP_NAME static void open_widgets(void) {
    struct proftop_profile *widgets = NULL;
    struct proftop_meter *depth = NULL, *jobs = NULL;
    proftop_profile_create("<wid gets>", &widgets);
    for (uintptr_t key = 1; key <= 3; key++)
        proftop_profile_add(widgets, key, 0);
    proftop_gauge("queue \"depth\"", &depth);
    proftop_gauge_set(depth, 2.5);
    proftop_counter("jobs", &jobs);
    proftop_counter_add(jobs, 7);
}

static void ask_to_grow(int number) {
    must_grow = 1;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGUSR1, ask_to_grow);
    start(nap, "sleeper");
    start(hold_lock, NULL);
    start(contend, NULL);
    keep_block();
    if (proftop_gauge)
        open_widgets();
    while (named_threads < 4)
        usleep(1000);
    fputs("ready\n", stderr);
    for (double end = now() + (argc > 1 ? strtod(argv[1], NULL) : 600); now() < end;) {
        hot_loop();
        pthread_mutex_lock(&busy_lock);
        pthread_mutex_unlock(&busy_lock);
        usleep(12000);
        if (must_grow)
            grow();
    }
    return 0;
}
