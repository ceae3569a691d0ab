/* Threads that each compute for 1, 3 or 8 ms. The argument is the CPU seconds for each kind. */
#include "answer.h"

static double spent[3];

NAMED static void *one_ms(void *unused) {
    spent[0] += COMPUTE(0.001);
    return unused;
}

NAMED static void *three_ms(void *unused) {
    spent[1] += COMPUTE(0.003);
    return unused;
}

NAMED static void *eight_ms(void *unused) {
    spent[2] += COMPUTE(0.008);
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
