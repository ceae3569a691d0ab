/* A C++ thread for each delivery, of which some retry for ever. The twin gives up after three
 * seconds, so its threads level off. */
#include "growth.h"

#include <thread>

static void deliver(int attempts) {
    for (int attempt = 0; attempt != attempts; attempt++)
        sleep_ms(500);
}

extern "C" KEEP_NAME void send_webhook(int attempts) {
    std::thread(deliver, attempts).detach();
}

int main(int argc, char **argv) {
    int most_attempts = has_argument(argv, "healthy") ? 6 : -1;
    say_ready();
    for (;; sleep_ms(70))
        send_webhook(random_below(3) ? 1 : most_attempts);
}
