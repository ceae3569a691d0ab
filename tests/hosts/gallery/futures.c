/* Connections hand their requests to one worker, and each waits until its own is done. The worker
 * has no time to spare. That of the twin has, and a batch job beside it uses a core. */
#include <semaphore.h>

#include "gallery/serving.h"

static sem_t requests, results;

KEEP_NAME static void run_model(double ms) {
    COMPUTE(ms);
}
KEEP_NAME static void rebuild_index(void) {
    COMPUTE(1000);
}

static void *worker(void *ms) {
    while (sem_wait(&requests) == 0) {
        run_model(as_number(ms));
        sem_post(&results);
    }
    return NULL;
}

static void *indexer(void *unused) {
    for (;;)
        rebuild_index();
    return NULL;
}

KEEP_NAME static void classify(void) {
    sem_post(&requests);
    sem_wait(&results);
    STAY();
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        classify();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside")) {
        start_clients(6, 40);
        rest();
    }
    sem_init(&requests, 0, 0);
    sem_init(&results, 0, 0);
    start_named("model", worker, is_sick(argv) ? 20 : 1);
    if (!is_sick(argv))
        start_named("indexer", indexer, 0);
    serve_by_threads(listen_as("front"), connection);
}
