/* Helpers for host programs, in C or C++, compiled with -D_GNU_SOURCE.
 * A host prints "ok" and exits 0 when unharmed; otherwise it prints what went wrong. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include "older_glibc.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition, ...)    \
    do {                         \
        if (!(condition)) {      \
            printf(__VA_ARGS__); \
            putchar('\n');       \
            fflush(stdout);      \
            _exit(1);            \
        }                        \
    } while (0)

/* Keeps a function in the profile under its own name: gcc would rename a specialized copy. */
#if __has_attribute(noclone)
#define KEEP_NAME __attribute__((noinline, noclone, unused))
#else
#define KEEP_NAME __attribute__((noinline, unused))
#endif

/* How long to wait for what must happen, in seconds. Only a lost event takes this long. */
enum { PATIENCE = 10 };

static inline double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

/* Computes without touching libc, the clock or thread-local storage. */
static inline __attribute__((always_inline)) void spin(int turns) {
    for (volatile int turn = 0; turn < turns; turn++) {
    }
}

/* Computes for the given wall time. */
static inline void burn(double seconds) {
    double end = now() + seconds;
    while (now() < end)
        spin(2000);
}

/* Computes and allocates, at least once, for the given wall time.
 * Tests look for this name in profiles; the label keeps C++ from mangling it. */
static void work(double seconds) __asm__("work");
KEEP_NAME static void work(double seconds) {
    double end = now() + seconds;
    size_t i = 0;
    do {
        void *volatile block = malloc(64 + i++ % 64 * 1024);
        CHECK(block, "malloc failed");
        spin(5000);
        free(block);
    } while (now() < end);
}

static inline pthread_t start(void *(*body)(void *), void *arg) {
    pthread_t thread;
    int rc = pthread_create(&thread, NULL, body, arg);
    CHECK(rc == 0, "pthread_create: %s", strerror(rc));
    return thread;
}

static inline pthread_t start_with_stack(void *(*body)(void *), void *arg, size_t stack_size) {
    pthread_t thread;
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN); /* 128 KiB on arm64. */
    stack_size = stack_size < least ? least : stack_size;
    CHECK(pthread_attr_setstacksize(&attr, stack_size) == 0, "stack size refused");
    int rc = pthread_create(&thread, &attr, body, arg);
    CHECK(rc == 0, "pthread_create: %s", strerror(rc));
    pthread_attr_destroy(&attr);
    return thread;
}

/* Waits for a child, which must exit with the given code. */
static inline void reap(pid_t pid, int code, const char *what) {
    int status;
    CHECK(waitpid(pid, &status, 0) == pid, "waitpid for %s: %m", what);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code, "%s ended with status %#x", what,
          status);
}

static inline void expect_no_children(void) {
    pid_t pid = waitpid(-1, NULL, WNOHANG);
    CHECK(pid < 0 && errno == ECHILD, "waitpid gave %d instead of ECHILD", (int)pid);
}

/* The calling thread's mask must read back as given, but for the two that cannot be blocked. */
static inline void expect_mask(const sigset_t *expected, const char *when) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0, "pthread_sigmask failed");
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        CHECK(sig == SIGKILL || sig == SIGSTOP ||
                  sigismember(&mask, sig) == sigismember(expected, sig),
              "signal %d is %s %s", sig, sigismember(&mask, sig) ? "blocked" : "unblocked", when);
}

/* Whether the word is among the program's arguments. */
static inline int has_argument(char **argv, const char *word) {
    while (*++argv)
        if (strcmp(*argv, word) == 0)
            return 1;
    return 0;
}

#endif
