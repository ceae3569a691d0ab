/* Threads queue for a lock whose holder waits for a peer that never answers. With the argument
 * "healthy", the same thread reads the same peer with no lock held, as a subscriber does. */
#include "../host.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t rates_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;
static int peer;

KEEP_NAME static void *refresh_rates(void *is_healthy) {
    char reply;
    if (!is_healthy)
        pthread_mutex_lock(&rates_lock);
    pthread_barrier_wait(&started);
    CHECK(read(peer, &reply, 1) < 0, "the peer spoke");
    return NULL;
}

KEEP_NAME static void *price_order(void *unused) {
    pthread_mutex_lock(&rates_lock);
    pthread_mutex_unlock(&rates_lock);
    pause();
    return NULL;
}

int main(int count, char **arguments) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    peer = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
              connect(peer, (struct sockaddr *)&address, size) == 0,
          "no connection");
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, refresh_rates, count > 1 ? arguments[1] : NULL);
    pthread_barrier_wait(&started);
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, price_order, NULL);
    printf("ready on %d\n", ntohs(address.sin_port));
    fflush(stdout);
    pthread_join(thread, NULL);
}
