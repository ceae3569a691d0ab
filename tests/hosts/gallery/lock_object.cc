// A std::mutex inside an object on the heap, held while one thread sweeps the whole cache. The
// twin sweeps a little at a time.
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>

#include "serving.h"

using namespace std::chrono_literals;

class SessionCache {
  public:
    KEEP_NAME void touch() {
        std::lock_guard<std::mutex> held(mutex);
        touches++;
    }

    KEEP_NAME void evict_expired(double seconds) {
        std::lock_guard<std::mutex> held(mutex);
        for (double end = now() + seconds; now() < end;)
            for (volatile int step = 0; step < 20000; step++) {
            }
    }

  private:
    std::mutex mutex;
    long touches = 0;
};

int main(int, char **argv) {
    auto cache = std::make_shared<SessionCache>();
    for (int i = 0; i < 5; i++)
        std::thread([cache] {
            for (;;) {
                cache->touch();
                std::this_thread::sleep_for(5ms);
            }
        }).detach();
    for (;;) {
        cache->evict_expired(is_sick(argv) ? 0.12 : 0.0005);
        std::this_thread::sleep_for(100ms);
    }
}
