/* A pool takes jobs from a queue. One job in 150 waits for a name server that loses the query,
 * until a timeout. That of the twin answers. */
#include "gallery/serving.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static int submitted, taken;

KEEP_NAME static void resolve_name(void) {
    int fd = connect_by("names", SOCK_DGRAM);
    struct timeval limit = {0, 500000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    (void)(PUT(fd) && GET(fd));
    close(fd);
}

static void *worker(void *unused) {
    for (;;) {
        pthread_mutex_lock(&queue_lock);
        while (taken == submitted)
            pthread_cond_wait(&has_jobs, &queue_lock);
        int job = ++taken;
        pthread_mutex_unlock(&queue_lock);
        if (job % 150 == 0)
            resolve_name();
        COMPUTE(0.5);
    }
    return NULL;
}

static void be_name_server(bool sick) {
    for (int fd = bind_as("names", SOCK_DGRAM);;) {
        struct sockaddr_in from;
        socklen_t size = sizeof from;
        char query;
        if (recvfrom(fd, &query, 1, 0, (struct sockaddr *)&from, &size) == 1 && !sick)
            sendto(fd, &query, 1, 0, (struct sockaddr *)&from, size);
    }
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside"))
        be_name_server(is_sick(argv));
    for (int i = 0; i < 4; i++)
        start_named("worker", worker, 0);
    for (;;) {
        SLEEP(10);
        pthread_mutex_lock(&queue_lock);
        submitted++;
        pthread_cond_signal(&has_jobs);
        pthread_mutex_unlock(&queue_lock);
    }
}
