/* Leaves SIGURG at its default, which is to ignore it, and gets it while in poll or a sleep: first
 * from kill, then for out-of-band data on a loopback connection to itself. No wait may notice. */
#include "../host.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/socket.h>

enum { WAIT_MS = 20, GAP_US = 5000 };

static _Atomic bool is_done;
static int client, server;

static void *send_by_kill(void *arg) {
    for (; !is_done; usleep(GAP_US))
        CHECK(kill(getpid(), SIGURG) == 0, "kill: %m");
    return arg;
}

static void *send_out_of_band(void *arg) {
    for (char byte; !is_done;) {
        CHECK(send(client, "!", 1, MSG_OOB) == 1, "send: %m");
        usleep(GAP_US);
        recv(server, &byte, 1, MSG_OOB | MSG_DONTWAIT);
    }
    return arg;
}

/* Returns false where there is no loopback interface. */
static bool connect_to_self(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0 ||
        connect(client, (struct sockaddr *)&address, size) != 0)
        return false;
    server = accept(listener, NULL, NULL);
    CHECK(server >= 0, "accept: %m");
    close(listener);
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    CHECK(fcntl(server, F_SETOWN, getpid()) == 0, "F_SETOWN: %m");
    return true;
}

/* Returns how many waits were cut short. */
static int wait_beside(void *(*sender)(void *), const char *source) {
    int polls = 0, sleeps = 0, rounds = 0;
    is_done = false;
    pthread_t thread = start(sender, NULL);
    for (double end = now() + 0.6; now() < end; rounds++) {
        burn(0.005);
        polls += poll(NULL, 0, WAIT_MS) != 0;
        sleeps += nanosleep(&(struct timespec){0, WAIT_MS * 1000000L}, NULL) != 0;
    }
    is_done = true;
    pthread_join(thread, NULL);
    if (polls || sleeps)
        printf("%s cut short %d polls and %d sleeps, of %d each\n", source, polls, sleeps, rounds);
    return polls + sleeps;
}

int main(void) {
    burn(0.3);
    int cut = wait_beside(send_by_kill, "kill");
    if (connect_to_self())
        cut += wait_beside(send_out_of_band, "out-of-band data");
    CHECK(cut == 0, "an ignored SIGURG ended %d waits", cut);
    puts("ok");
    return 0;
}
