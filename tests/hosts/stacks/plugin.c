/* A library whose code is the same whatever NAME it is built with. */
#include "shapes.h"

KEEP_NAME static void NAME(double seconds) {
    COMPUTE(seconds);
}

void run(double seconds) {
    NAME(seconds);
    KEEP(0);
}
