/* Four threads name the same memory as their alternate signal stack, which is safe as the program
 * handles no signal. Each sums its own table over and over, and must always get its own sum. */
#include "../host.h"

#include <stdint.h>

enum { THREADS = 4, ENTRIES = 48 << 10 };

static char shared_stack[64 << 10];
static __thread volatile uintptr_t own_number;

__attribute__((noinline)) static uint64_t sum_table(const volatile uint64_t *table) {
    uint64_t sum = 0;
    for (int i = 0; i < ENTRIES; i++)
        sum += table[i];
    return sum;
}

static void *run(void *arg) {
    uintptr_t number = own_number = (uintptr_t)arg;
    stack_t alternate = {.ss_sp = shared_stack, .ss_size = sizeof shared_stack};
    CHECK(sigaltstack(&alternate, NULL) == 0, "sigaltstack: %m");
    uint64_t table[ENTRIES];
    for (int i = 0; i < ENTRIES; i++)
        table[i] = number;
    for (double end = now() + 1.3; now() < end;) {
        uint64_t sum = sum_table(table);
        CHECK(own_number == number, "thread %lu runs with the registers of thread %lu", own_number,
              number);
        CHECK(sum == number * ENTRIES, "thread %lu got a wrong sum", number);
    }
    return arg;
}

int main(void) {
    alarm(5);
    burn(0.2);
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start(run, (void *)(i + 1));
    for (uintptr_t i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        CHECK(result == (void *)(i + 1), "thread %lu returned %p", i + 1, result);
    }
    puts("ok");
    return 0;
}
