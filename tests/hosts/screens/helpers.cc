// Threads of one name, made by one helper, that wait in another. One then blocks on a mutex.
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>

#define KEEP_NAME __attribute__((noinline))

namespace warehouse_inventory {

std::mutex stock;

KEEP_NAME void snooze() {
    std::this_thread::sleep_for(std::chrono::hours(1));
}

KEEP_NAME void flush() {
    snooze();
}

KEEP_NAME void report() {
    snooze();
}

KEEP_NAME void audit() {
    std::lock_guard<std::mutex> guard(stock);
}

KEEP_NAME void in_background(void (*work)()) {
    std::thread(work).detach();
}

KEEP_NAME void open_ledger() {
    in_background(flush);
}

} // namespace warehouse_inventory

int main() {
    using namespace warehouse_inventory;
    stock.lock();
    open_ledger();
    in_background(report);
    in_background(audit);
    std::puts("ready");
    std::fflush(stdout);
    std::this_thread::sleep_for(std::chrono::hours(1));
}
