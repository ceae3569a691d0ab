/* A thread takes each job's name, and both computes and sleeps under it. */
#include "answer.h"

NAMED static void small_job(void) {
    COMPUTE(0.03);
    sleep_for(0.04);
}

NAMED static void large_job(void) {
    COMPUTE(0.09);
    sleep_for(0.06);
}

static void *run(void *unused) {
    for (int i = 0; i < 14; i++) {
        pthread_setname_np(pthread_self(), "small");
        small_job();
        pthread_setname_np(pthread_self(), "large");
        large_job();
    }
    return unused;
}

int main(void) {
    pthread_join(start(run, NULL), NULL);
    return 0;
}
