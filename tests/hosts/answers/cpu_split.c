/* Splits its CPU time 50/30/20. Arguments: seconds to run, and the length of one round. */
#include "answer.h"

static double spent[3];

NAMED static void half(double round) {
    spent[0] += COMPUTE(round * 0.5);
}

NAMED static void three_tenths(double round) {
    spent[1] += COMPUTE(round * 0.3);
}

NAMED static void fifth(double round) {
    spent[2] += COMPUTE(round * 0.2);
}

int main(int argc, char **argv) {
    double round = number_argument(argc, argv, 2, 0.47);
    while (thread_cpu() < number_argument(argc, argv, 1, 8)) {
        half(round);
        three_tenths(round);
        fifth(round);
    }
    printf("half %f\nthree_tenths %f\nfifth %f\n", spent[0], spent[1], spent[2]);
    return 0;
}
