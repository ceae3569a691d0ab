/* Cancels threads blocked in fgets, so that libc must unwind through its own cleanup code.
 * Each thread must end as cancelled and leave the stream unlocked. */
#include "../host.h"

static void *reader(void *stream) {
    char line[64];
    return fgets(line, sizeof line, stream) ? stream : NULL;
}

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    FILE *stream = fdopen(ends[0], "r");
    CHECK(stream, "fdopen: %m");
    for (double end = now() + 1.1; now() < end;) {
        pthread_t thread = start(reader, stream);
        work(0.005);
        void *result;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED, "fgets returned instead of being cancelled");
        CHECK(ftrylockfile(stream) == 0, "the cancelled thread left the stream locked");
        funlockfile(stream);
    }
    puts("ok");
    return 0;
}
