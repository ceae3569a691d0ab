/* A C++ queue that swells once and drains, beside a table that stays in use. The twin swells and
 * drains every two seconds, so what malloc keeps is used again. */
#include "growth.h"

#include <list>
#include <string>

static std::list<std::string> messages, receipts, table;

extern "C" KEEP_NAME void queue_messages(int count) {
    for (int i = 0; i < count; i++)
        messages.emplace_back(3000, 'm');
    receipts.emplace_back(3000, 'r');
}

int main(int argc, char **argv) {
    table.resize(15000, std::string(3000, 't'));
    say_ready();
    do {
        for (int i = 0; i < 10; i++, sleep_ms(50))
            queue_messages(2000);
        sleep_ms(300);
        messages.clear();
        sleep_ms(1200);
    } while (has_argument(argv, "healthy"));
    rest_forever();
}
