/* Idles, computes for half a second, idles again, and stands by. It prints when the burst was. */
#include "answer.h"

NAMED static double burst(void) {
    return COMPUTE(0.5);
}

int main(void) {
    double began = now();
    sleep_for(1.5);
    double from = now() - began, spent = burst(), to = now() - began;
    sleep_for(1.5);
    printf("from %f\nto %f\nburst %f\n", from, to, spent);
    stand_by();
    return 0;
}
