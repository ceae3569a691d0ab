/* The work that the benchmarks time: workloads NAME AMOUNT. Those that end by themselves print the
 * seconds that the work took, start-up apart; the others go on until standard input closes. */
#include "../hosts/answers/answer.h"

#include <stdint.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

NAMED static uint64_t descend(int depth, long rounds) {
    uint64_t value = (uint64_t)depth;
    if (depth)
        value += descend(depth - 1, rounds);
    for (long i = 0; !depth && i < rounds; i++)
        value = value * 6364136223846793005u + (value >> 33) + 1;
    __asm__ volatile("" : "+r"(value));
    return value;
}

static void arithmetic(long millions) {
    for (long i = 0; i < millions; i++)
        descend(30, 1000000);
}

static void allocate(long millions) {
    void *blocks[64] = {0};
    for (long i = 0; i < millions * 1000000; i++) {
        void *volatile *block = &blocks[i & 63];
        free(*block);
        *block = malloc(16 + (size_t)(i * 7 & 255));
    }
    for (int i = 0; i < 64; i++)
        free(blocks[i]);
}

static void *nothing(void *unused) {
    return unused;
}

/* In a process that has never had a second thread, glibc's locks skip their atomic instructions. */
static void lock_alone(long millions) {
    for (long i = 0; i < millions * 1000000; i++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

static void lock_threaded(long millions) {
    pthread_join(start(nothing, NULL), NULL);
    lock_alone(millions);
}

static void *busy(void *unused) {
    for (;;)
        arithmetic(1);
    return unused;
}

static void *parked(void *unused) {
    pause();
    return unused;
}

static void *allocation_storm(void *unused) {
    for (;;) {
        void *volatile block = malloc(100000);
        free(block);
    }
    return unused;
}

static void *lock_storm(void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        descend(10, 300);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*timed)(long amount);
        void *(*thread)(void *);
    } workloads[] = {
        {"arithmetic", arithmetic},
        {"allocate", allocate},
        {"lock", lock_threaded},
        {"lock-alone", lock_alone},
        {"busy", NULL, busy},
        {"parked", NULL, parked},
        {"allocation-storm", NULL, allocation_storm},
        {"lock-storm", NULL, lock_storm},
    };
    CHECK(argc == 3, "usage: workloads NAME AMOUNT");
    long amount = strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        double began = now();
        if (workloads[i].timed) {
            workloads[i].timed(amount);
            printf("seconds %f\n", now() - began);
            return 0;
        }
        for (long k = 0; k < amount; k++)
            start_with_stack(workloads[i].thread, NULL, 128 * 1024);
        stand_by();
        return 0;
    }
    return 2;
}
