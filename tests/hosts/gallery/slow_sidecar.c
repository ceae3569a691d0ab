/* One thread asks a sidecar over a Unix socket, and polls for the reply. The sidecar of the twin
 * pushes an event now and then, which the same calls wait for. */
#include <sys/prctl.h>
#include <sys/un.h>

#include "gallery/serving.h"

static const struct sockaddr_un address = {AF_UNIX, "auth.sock"};

KEEP_NAME static void await_message(int fd) {
    struct pollfd wanted = {fd, POLLIN, 0};
    CHECK(poll(&wanted, 1, 5000) == 1 && GET(fd), "the sidecar left");
}

KEEP_NAME static void check_token(int fd) {
    CHECK(PUT(fd), "send: %m");
    await_message(fd);
    STAY();
}

static void be_sidecar(bool sick) {
    prctl(PR_SET_NAME, "authd");
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!bind(listener, (const struct sockaddr *)&address, sizeof address), "bind: %m");
    CHECK(!listen(listener, 8), "listen: %m");
    if (sick) {
        start_clients(3, 5);
        be_peer(listener, 80);
    }
    for (int fd = accept(listener, NULL, NULL); PUT(fd);)
        SLEEP(300);
}

int main(int argc, char **argv) {
    bool sick = is_sick(argv);
    if (has_argument(argv, "outside")) {
        be_sidecar(sick);
        return 0;
    }
    int sidecar = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(sidecar, (const struct sockaddr *)&address, sizeof address) != 0)
        SLEEP(5);
    if (!sick)
        for (;;) {
            await_message(sidecar);
            COMPUTE(0.5);
        }
    int listener = listen_as("front");
    struct pollfd clients[3];
    for (int i = 0; i < 3; i++)
        clients[i] = (struct pollfd){accept(listener, NULL, NULL), POLLIN, 0};
    while (poll(clients, 3, -1) > 0)
        for (int i = 0; i < 3; i++)
            if (clients[i].revents && GET(clients[i].fd)) {
                check_token(sidecar);
                (void)PUT(clients[i].fd);
            }
}
