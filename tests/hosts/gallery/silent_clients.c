/* A thread for each connection, which waits for ever on clients that have gone silent. The twin
 * gives them two seconds. */
#include "growth.h"

static void *serve_client(void *argument) {
    int connection = (int)(long)argument;
    for (char request; read(connection, &request, 1) == 1;) {
    }
    close(connection);
    return NULL;
}

KEEP_NAME static void start_handler(long connection) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, serve_client, (void *)connection) == 0, "no thread");
    pthread_detach(thread);
}

/* It parks its ends of the connections in a socket, so that it piles up nothing itself. */
static void run_clients(const struct sockaddr_in *address) {
    int shelf[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, shelf) == 0, "socketpair: %m");
    for (;; sleep_ms(200)) {
        int connection = connect_to(address);
        char control[CMSG_SPACE(sizeof connection)] = {0};
        struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
        *CMSG_FIRSTHDR(&message) =
            (struct cmsghdr){CMSG_LEN(sizeof connection), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &connection, sizeof connection);
        sendmsg(shelf[0], &message, MSG_DONTWAIT);
        close(connection);
    }
}

int main(int argc, char **argv) {
    struct sockaddr_in address;
    struct timeval patience = {has_argument(argv, "healthy") ? 2 : 0};
    int listener = listen_on_loopback(&address);
    if (fork() == 0)
        run_clients(&address);
    say_ready();
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;) {
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        start_handler(connection);
    }
}
