/* Threads with small stacks, of which those that fail are never joined. The twin joins all that
 * have ended, every three seconds. */
#include "growth.h"

enum { UPLOADS_A_ROUND = 60 };

static void *upload(void *unused) {
    sleep_ms(5);
    return NULL;
}

KEEP_NAME static pthread_t start_upload(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    CHECK(pthread_create(&thread, &attributes, upload, NULL) == 0, "cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (;;) {
        pthread_t threads[UPLOADS_A_ROUND];
        for (int i = 0; i < UPLOADS_A_ROUND; i++, sleep_ms(50)) {
            threads[i] = start_upload();
            if (!healthy && i % 3)
                pthread_join(threads[i], NULL);
        }
        for (int i = 0; healthy && i < UPLOADS_A_ROUND; i++)
            pthread_join(threads[i], NULL);
    }
}
