/* One thread waits 60% of the time, computes 30% and sleeps 10%. Arguments: seconds to run, and the
 * length of one round. */
#include "answer.h"

#include <poll.h>

static double spent[3];

NAMED static void waits(double round) {
    double began = now();
    CHECK(poll(NULL, 0, (int)(round * 600)) == 0, "poll: %m");
    spent[0] += now() - began;
}

NAMED static void computes(double round) {
    double began = now();
    COMPUTE(round * 0.3);
    spent[1] += now() - began;
}

NAMED static void sleeps(double round) {
    double began = now();
    sleep_for(round * 0.1);
    spent[2] += now() - began;
}

int main(int argc, char **argv) {
    double round = number_argument(argc, argv, 2, 0.2);
    for (double end = now() + number_argument(argc, argv, 1, 8); now() < end;) {
        waits(round);
        computes(round);
        sleeps(round);
    }
    printf("waits %f\ncomputes %f\nsleeps %f\n", spent[0], spent[1], spent[2]);
    return 0;
}
