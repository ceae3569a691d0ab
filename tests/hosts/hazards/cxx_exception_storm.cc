/* Three threads throw, rethrow and catch through frames that have destructors.
 * Every exception must arrive intact and every destructor must run once. */
#include "../host.h"

#include <stdexcept>
#include <string>
#include <thread>

struct Guard {
    int &count;
    std::string payload;

    explicit Guard(int &counter) : count(counter), payload(500, 'x') {}

    ~Guard() {
        count++;
    }
};

__attribute__((noinline)) static void descend(int depth, int &destroyed, const std::string &text) {
    Guard guard(destroyed);
    if (depth == 0)
        throw std::runtime_error(text);
    if (depth < 0)
        return;
    if (depth % 5 != 0)
        return descend(depth - 1, destroyed, text);
    try {
        descend(depth - 1, destroyed, text);
    } catch (...) {
        throw;
    }
}

static void storm() {
    double end = now() + 1.2;
    for (int i = 0; now() < end; i++) {
        int depth = i % 20, destroyed = 0;
        std::string sent = std::to_string(i), received;
        try {
            descend(depth, destroyed, sent);
        } catch (const std::runtime_error &error) {
            received = error.what();
        }
        CHECK(received == sent, "threw '%s', caught '%s'", sent.c_str(), received.c_str());
        CHECK(destroyed == depth + 1, "%d of %d destructors ran", destroyed, depth + 1);
    }
}

int main() {
    std::thread a(storm), b(storm);
    storm();
    a.join();
    b.join();
    puts("ok");
    return 0;
}
