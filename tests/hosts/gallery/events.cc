/* A C++ vector that only grows, by doubling. The twin clears it every two seconds. */
#include "growth.h"

#include <array>
#include <vector>

static std::vector<std::array<char, 512>> events;

extern "C" KEEP_NAME void log_event(void) {
    events.emplace_back();
}

int main(int argc, char **argv) {
    say_ready();
    for (long tick = 1;; tick++, sleep_ms(10)) {
        for (int i = 0; i < 40; i++)
            log_event();
        if (tick % 200 == 0 && has_argument(argv, "healthy"))
            events.clear();
    }
}
