/* Three threads are stormed with signals whose handlers interrupt one another, some on an alternate
 * stack, while their vector registers hold a sum. Each handler must run on the stack that it asked
 * for, with its own mask and information, and the sum must come out right. With "none" there is no
 * alternate stack, and the handlers use 400 KiB of the thread's own. */
#include "../host.h"
#include "../processor.h"

#include <stdatomic.h>
#include <stdint.h>

enum { THREADS = 3, KINDS = 4, STACK_BYTES = 2 << 20, DEEP_BYTES = 400 << 10 };

static int has_no_stack;
static atomic_int is_ending, handled[KINDS];
static _Thread_local stack_t alternate;
static _Thread_local uintptr_t own_top;

static int is_on_alternate(uintptr_t address) {
    return address - (uintptr_t)alternate.ss_sp < alternate.ss_size;
}

__attribute__((noinline)) static void go_deep(void) {
    volatile char deep[DEEP_BYTES];
    for (size_t i = sizeof deep; i; i -= 4096)
        deep[i - 1] = 1;
}

static void on_signal(int sig, siginfo_t *info, void *value) {
    const ucontext_t *context = value;
    int kind = sig - SIGRTMIN;
    uintptr_t here = (uintptr_t)&kind, before = cpu_stack_pointer(context);
    int wants_alternate = !has_no_stack && (kind != 0 || is_on_alternate(before));
    stack_t seen;
    sigset_t mask;
    CHECK(info->si_signo == sig && info->si_value.sival_int == kind, "wrong information");
    CHECK(wants_alternate ? is_on_alternate(here) : own_top - here < 8 << 20,
          "handler %d is on the wrong stack", kind);
    CHECK(wants_alternate != is_on_alternate(before) || here < before, "frames overlap");
    CHECK(sigaltstack(NULL, &seen) == 0 && !!(seen.ss_flags & SS_ONSTACK) == wants_alternate,
          "the stack has flags %d", seen.ss_flags);
    CHECK(kind == 0 || context->uc_stack.ss_sp == alternate.ss_sp, "another stack in the context");
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(sigismember(&mask, sig) && !sigismember(&mask, SIGUSR1), "wrong mask");
    if (has_no_stack)
        go_deep();
    spin(3000);
    handled[kind]++;
}

static void *run(void *arg) {
    sigset_t none;
    own_top = (uintptr_t)__builtin_frame_address(0);
    alternate = has_no_stack ? alternate : (stack_t){malloc(STACK_BYTES), 0, STACK_BYTES};
    CHECK(has_no_stack || sigaltstack(&alternate, NULL) == 0, "sigaltstack: %m");
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    while (!is_ending) {
        double sum = 0;
        for (int i = 1; i <= 100000; i++) {
            sum += i;
            __asm__ volatile("" : "+" FLOAT_REGISTER(sum));
        }
        CHECK(sum == 5000050000.0, "the sum came to %f", sum);
    }
    sigfillset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    return arg;
}

int main(int argc, char **argv) {
    (void)argc;
    pthread_t threads[THREADS];
    sigset_t all;
    int sent[KINDS] = {0};
    has_no_stack = has_argument(argv, "none");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (int kind = 0; kind < KINDS; kind++) {
        struct sigaction action = {.sa_sigaction = on_signal,
                                   .sa_flags = SA_SIGINFO | (kind ? SA_ONSTACK : 0)};
        sigaction(SIGRTMIN + kind, &action, NULL);
    }
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_with_stack(run, NULL, 8 << 20);
    unsigned seed = 1;
    for (double end = now() + 1.3; now() < end; spin(rand_r(&seed) % 3000)) {
        int kind = rand_r(&seed) % KINDS;
        if (sent[kind] - handled[kind] < 8)
            sent[kind] += pthread_sigqueue(threads[rand_r(&seed) % THREADS], SIGRTMIN + kind,
                                           (union sigval){.sival_int = kind}) == 0;
    }
    for (int kind = 0; kind < KINDS; kind++)
        for (double end = now() + PATIENCE; handled[kind] != sent[kind]; usleep(1000))
            CHECK(now() < end, "%d of %d signals were handled", (int)handled[kind], sent[kind]);
    is_ending = 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
