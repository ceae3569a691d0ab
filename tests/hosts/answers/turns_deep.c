/* Computes on a shallow stack, and then under 200 KiB of it. */
#include "answer.h"

#include <sys/resource.h>

NAMED static void shallow(void) {
    COMPUTE(1.5);
}

NAMED static void deep(void) {
    volatile char buffer[200 << 10];
    for (size_t i = 0; i < sizeof buffer; i += 1024)
        buffer[i] = 1;
    COMPUTE(2.0);
}

int main(void) {
    shallow();
    deep();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("switches %ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
    return 0;
}
