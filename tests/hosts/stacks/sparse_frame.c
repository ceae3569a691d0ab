/* Computes under a large buffer that it never touches. */
#include "shapes.h"

KEEP_NAME static void *sparse(void *arg) {
    char room[40000];
    KEEP(room);
    COMPUTE(0.4);
    return arg;
}

int main(void) {
    pthread_join(start(sparse, NULL), NULL);
    return 0;
}
