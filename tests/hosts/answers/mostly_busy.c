/* One thread computes 88% of the time, and spends 6% in many short waits and 6% in a few long ones.
 * Argument: seconds to run. */
#include "answer.h"

#include <poll.h>

static double spent[3];

NAMED static void computes(void) {
    double began = now();
    COMPUTE(0.0088);
    spent[0] += now() - began;
}

NAMED static void naps(void) {
    double began = now();
    sleep_for(0.00055);
    spent[1] += now() - began;
}

NAMED static void stalls(void) {
    double began = now();
    CHECK(poll(NULL, 0, 24) == 0, "poll: %m");
    spent[2] += now() - began;
}

int main(int argc, char **argv) {
    for (double end = now() + number_argument(argc, argv, 1, 8); now() < end;) {
        for (int i = 0; i < 40; i++) {
            computes();
            naps();
        }
        stalls();
    }
    printf("computes %f\nnaps %f\nstalls %f\n", spent[0], spent[1], spent[2]);
    return 0;
}
