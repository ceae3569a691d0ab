/* Never closes a connection, reaches its limit, and then spins: the listener stays readable while
 * accept fails. The twin closes them. */
#include "growth.h"

#include <poll.h>

static void run_clients(const struct sockaddr_in *address) {
    for (int i = 0;; i++, sleep_ms(i < 100 ? 5 : 200))
        close(connect_to(address));
}

KEEP_NAME static void accept_client(int listener, bool closes) {
    int connection = accept(listener, NULL, NULL);
    if (connection >= 0 && closes)
        close(connection);
}

int main(int argc, char **argv) {
    struct sockaddr_in address;
    struct pollfd listener = {listen_on_loopback(&address), POLLIN};
    if (fork() == 0)
        run_clients(&address);
    set_limit(RLIMIT_NOFILE, 64);
    say_ready();
    while (poll(&listener, 1, -1) > 0)
        accept_client(listener.fd, has_argument(argv, "healthy"));
}
