/* What the gallery's programs share. Each runs until it is killed, and is its own healthy twin when
 * given the argument "healthy". */
#ifndef TESTS_GALLERY_H
#define TESTS_GALLERY_H

#include "host.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <sys/socket.h>

static inline void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static inline void sleep_ms(double ms) {
    long long ns = (long long)(ms * 1e6);
    struct timespec left = {ns / 1000000000, ns % 1000000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

/* Listens on a free loopback port, and fills in its address. */
static inline int listen_on_loopback(struct sockaddr_in *address) {
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof *address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listener >= 0 && bind(listener, (struct sockaddr *)address, size) == 0 &&
              listen(listener, 1024) == 0 &&
              getsockname(listener, (struct sockaddr *)address, &size) == 0,
          "cannot listen: %m");
    return listener;
}

static inline int connect_to(const struct sockaddr_in *address) {
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connection >= 0 &&
              connect(connection, (const struct sockaddr *)address, sizeof *address) == 0,
          "cannot connect: %m");
    return connection;
}

#endif
