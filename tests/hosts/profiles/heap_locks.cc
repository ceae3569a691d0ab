// std::mutex has no call that initializes or destroys it, so only a delete shows its end.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace shop {

struct Guarded {
    char before[200];
    std::mutex lock;
    std::atomic<int> count{0};
};

// Each holds the lock long enough for the other thread in it to wait.
__attribute__((noinline)) void add_to_cart(Guarded *cart) {
    cart->lock.lock();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    cart->lock.unlock();
    cart->count++;
}

__attribute__((noinline)) void ship_order(Guarded *order) {
    {
        std::lock_guard<std::mutex> guard(order->lock);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    order->count--;
}

void contend(Guarded *guarded, void (*work)(Guarded *)) {
    std::thread one(work, guarded), two(work, guarded), three(work, guarded);
    one.join();
    two.join();
    three.join();
}

} // namespace shop

int main() {
    auto *cart = new shop::Guarded, *neighbour = new shop::Guarded;
    auto address = reinterpret_cast<uintptr_t>(neighbour);
    shop::contend(neighbour, shop::add_to_cart);
    delete cart; // This lies just before the lock, and does not end it.
    shop::contend(neighbour, shop::add_to_cart);
    delete neighbour;
    auto *order = new shop::Guarded;
    shop::contend(order, shop::ship_order);
    return reinterpret_cast<uintptr_t>(order) != address;
}
