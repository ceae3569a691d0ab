/* Makes short threads of one name: 30 from one function and 10 from another. */
#include "tests/hosts/host.h"

static void *job(void *unused) {
    pthread_setname_np(pthread_self(), "job");
    return NULL;
}

#define CREATOR(name)                                                                  \
    KEEP_NAME static void name(void) {                                                 \
        pthread_t thread;                                                              \
        CHECK(pthread_create(&thread, NULL, job, NULL) == 0, #name " made no thread"); \
        pthread_join(thread, NULL);                                                    \
    }

CREATOR(on_request)
CREATOR(on_timer)

int main(void) {
    for (int i = 0; i < 40; i++)
        (i % 4 ? on_request : on_timer)();
    return 0;
}
