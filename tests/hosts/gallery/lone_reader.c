/* One thread reads from a connection that it made. It asks a peer that takes just as long as a
 * delayed ACK would. The twin asks nothing, and the peer sends it prices at the same pace. */
#include "gallery/serving.h"

KEEP_NAME static void next_price(int peer, bool asks) {
    CHECK((!asks || PUT(peer)) && GET(peer), "the peer left");
}

int main(int argc, char **argv) {
    if (!has_argument(argv, "outside"))
        for (int peer = connect_with("prices");;)
            next_price(peer, is_sick(argv));
    int listener = listen_as("prices");
    if (is_sick(argv))
        be_peer(listener, 41);
    for (int fd = accept(listener, NULL, NULL); PUT(fd);)
        SLEEP(41);
}
