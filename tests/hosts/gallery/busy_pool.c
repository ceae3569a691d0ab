/* A worker cannot keep up with a bounded queue, so the threads that fill it wait. The twin is a
 * batch job: the same worker uses a core, and nothing waits for it but main. */
#include "gallery/serving.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER, has_jobs = PTHREAD_COND_INITIALIZER;
static int jobs;

KEEP_NAME static void resize_image(void) {
    COMPUTE(8);
}

KEEP_NAME static void submit(void) {
    pthread_mutex_lock(&queue_lock);
    while (jobs >= 4)
        pthread_cond_wait(&has_room, &queue_lock);
    jobs++;
    pthread_cond_signal(&has_jobs);
    pthread_mutex_unlock(&queue_lock);
}

static void *worker(void *unused) {
    for (;;) {
        pthread_mutex_lock(&queue_lock);
        while (jobs == 0)
            pthread_cond_wait(&has_jobs, &queue_lock);
        jobs--;
        pthread_cond_signal(&has_room);
        pthread_mutex_unlock(&queue_lock);
        resize_image();
    }
    return NULL;
}

static void *connection(void *fd) {
    while (GET(as_number(fd))) {
        submit();
        (void)PUT(as_number(fd));
    }
    return NULL;
}

int main(int argc, char **argv) {
    bool sick = is_sick(argv);
    if (has_argument(argv, "outside")) {
        start_clients(sick ? 5 : 0, 0);
        rest();
    }
    if (sick) {
        start_named("resizer", worker, 0);
        serve_by_threads(listen_as("front"), connection);
    }
    jobs = 1 << 30;
    pthread_join(start(worker, NULL), NULL);
}
