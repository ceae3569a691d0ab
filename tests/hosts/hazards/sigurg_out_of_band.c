/* Sends itself TCP out-of-band bytes over loopback, as the owner of the receiving socket.
 * Each must bring exactly one SIGURG, from the kernel, and the handler must see no other. */
#include "../host.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/socket.h>

static atomic_int notices, strays;

static void on_urgent(int sig, siginfo_t *info, void *context) {
    (void)context;
    if (sig == SIGURG && info->si_code == SI_KERNEL)
        notices++;
    else
        strays++;
}

/* Returns 0 where there is no loopback interface. */
static int connect_pair(int *sender, int *receiver) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    *sender = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, length) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0 ||
        connect(*sender, (struct sockaddr *)&address, length) != 0)
        return 0;
    *receiver = accept(listener, NULL, NULL);
    CHECK(*receiver >= 0, "accept: %m");
    CHECK(setsockopt(*sender, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "setsockopt: %m");
    close(listener);
    return 1;
}

static void exchange(int sender, int receiver) {
    struct sigaction action = {.sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO | SA_RESTART};
    CHECK(sigaction(SIGURG, &action, NULL) == 0, "sigaction: %m");
    CHECK(fcntl(receiver, F_SETOWN, getpid()) == 0, "F_SETOWN: %m");
    double end = now() + 1.2;
    for (int sent = 1; now() < end; sent++) {
        char byte;
        /* Only the last byte is urgent. */
        CHECK(send(sender, "du", 2, MSG_OOB) == 2, "send: %m");
        for (double limit = now() + PATIENCE; notices < sent && now() < limit;)
            work(100e-6);
        CHECK(recv(receiver, &byte, 1, MSG_OOB) == 1 && byte == 'u', "no urgent byte: %m");
        CHECK(recv(receiver, &byte, 1, 0) == 1 && byte == 'd', "no ordinary byte: %m");
        work(0.001);
        CHECK(notices == sent, "%d SIGURGs for %d urgent bytes", (int)notices, sent);
        CHECK(strays == 0, "the handler got a signal that the socket did not send");
    }
}

int main(void) {
    int sender, receiver;
    if (connect_pair(&sender, &receiver)) {
        exchange(sender, receiver);
    } else {
        fprintf(stderr, "not exercised: TCP over loopback: %m\n");
        work(1.0);
    }
    puts("ok");
    return 0;
}
