/* Threads that each compute for 1, 3 or 8 ms. The argument is the CPU seconds for each kind.
 * What a thread spent includes its start, which under emulation is not small. */
#include "answer.h"

static double spent[3];

NAMED static void *one_ms(void *unused) {
    (void)COMPUTE(0.001);
    spent[0] += thread_cpu();
    return unused;
}

NAMED static void *three_ms(void *unused) {
    (void)COMPUTE(0.003);
    spent[1] += thread_cpu();
    return unused;
}

NAMED static void *eight_ms(void *unused) {
    (void)COMPUTE(0.008);
    spent[2] += thread_cpu();
    return unused;
}

int main(int argc, char **argv) {
    void *(*const kinds[])(void *) = {one_ms, three_ms, eight_ms};
    double each = number_argument(argc, argv, 1, 1);
    for (int round = 1; round <= 10; round++)
        for (int kind = 0; kind < 3; kind++)
            while (spent[kind] < each * round / 10)
                pthread_join(start(kinds[kind], NULL), NULL);
    printf("one_ms %f\nthree_ms %f\neight_ms %f\n", spent[0], spent[1], spent[2]);
    return 0;
}
