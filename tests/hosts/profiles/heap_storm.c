/* Two threads allocate far faster than can be sampled at the usual rate. */
#include "steps.h"

#define STORM(name, size)                                   \
    KEEP_NAME static void *name(void *unused) {             \
        double bytes = 0;                                   \
        while (thread_cpu() < 1.0)                          \
            for (int i = 0; i < 1000; i++, bytes += (size)) \
                free(used(malloc(size)));                   \
        printf(#name " %.0f\n", bytes);                     \
        return NULL;                                        \
    }

STORM(storm_small, 1000)
STORM(storm_large, 4000)

int main(void) {
    pthread_t other = start(storm_small, NULL);
    storm_large(NULL);
    pthread_join(other, NULL);
}
