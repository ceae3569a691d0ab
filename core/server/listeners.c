#include "core/server/listeners.h"

#include "core/base/text.h"

#include <poll.h>
#include <sys/un.h>

enum { ACCEPTS_PER_PASS = 64 };

/* Accepting from an empty queue costs far more, since the kernel makes the new socket first. */
bool listeners_have_queue(int listener) {
    return poll(&(struct pollfd){listener, POLLIN}, 1, 0) == 1;
}

void listeners_accept(int listener, struct probe_connections *connections,
                      struct viewers *viewers) {
    for (int i = 0; i < ACCEPTS_PER_PASS && listeners_have_queue(listener); i++) {
        struct sockaddr_un address = {0};
        struct ucred peer = {.uid = (uid_t)-1};
        int fd = accept4(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address - 1},
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0)
            return;
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        bool is_marked =
            !address.sun_path[0] && text_starts_with(address.sun_path + 1, JOINER_MARK);
        if (is_marked)
            send(fd, JOINER_MARK, sizeof JOINER_MARK, MSG_NOSIGNAL);
        if (is_marked || listener == JOINERS_FD)
            probe_connections_add(connections, fd, peer);
        else if (peer_is_owner(&peer))
            viewers_add(viewers, fd);
        else
            viewers_refuse(
                viewers->model, fd,
                "the socket belongs to another user; run proftop as that user or as root");
    }
}
