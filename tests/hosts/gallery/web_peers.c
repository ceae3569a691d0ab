/* Not judged itself: `upstream PORT MS` answers HTTP after that long, and `clients PORT MS` asks
 * with such pauses. */
#include "gallery/serving.h"

static struct sockaddr_in address;
static int delay_ms;

static void *answer(void *connection) {
    static const char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok";
    char request[4096];
    int fd = as_number(connection);
    if (recv(fd, request, sizeof request, 0) > 0) {
        SLEEP(delay_ms);
        send(fd, reply, sizeof reply - 1, MSG_NOSIGNAL);
    }
    close(fd);
    return NULL;
}

static void *ask(void *unused) {
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    for (char reply[4096];; SLEEP(delay_ms)) {
        int fd = connect_to(&address);
        send(fd, request, sizeof request - 1, MSG_NOSIGNAL);
        while (recv(fd, reply, sizeof reply, 0) > 0) {
        }
        close(fd);
    }
    return NULL;
}

int main(int argc, char **argv) {
    address = loopback(atoi(argv[2]));
    delay_ms = atoi(argv[3]);
    if (has_argument(argv, "clients")) {
        for (int i = 0; i < 4; i++)
            start_named("client", ask, 0);
        rest();
    }
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0, "bind: %m");
    CHECK(listen(listener, 128) == 0, "listen: %m");
    serve_by_threads(listener, answer);
}
