/* A C++ map of quotes, keyed by time and so without end. The twin keys them by symbol, and fills
 * ever more slowly. */
#include "growth.h"

#include <string>
#include <unordered_map>

static std::unordered_map<unsigned, std::string> quotes;

extern "C" KEEP_NAME void remember_quote(unsigned key) {
    quotes.try_emplace(key, 900, 'q');
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (unsigned serial = 0;; sleep_ms(10))
        for (int i = 0; i < 40; i++)
            remember_quote(healthy ? random_below(16000) : serial++);
}
