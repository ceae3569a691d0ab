// Four threads joined by bounded queues. The third is slow, and uses no CPU for that. In the twin
// the source sets the pace.
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "host.h"

using namespace std::chrono_literals;

class Channel {
  public:
    void send() {
        change(1, 8);
    }
    void receive() {
        change(-1, 0);
    }

  private:
    void change(int by, int not_at) {
        std::unique_lock<std::mutex> held(mutex);
        changed.wait(held, [&] { return items != not_at; });
        items += by;
        changed.notify_all();
    }

    std::mutex mutex;
    std::condition_variable changed;
    int items = 0;
};

static Channel raw, decoded, stamped;

KEEP_NAME static void stamp_frame(bool is_slow) {
    std::this_thread::sleep_for(is_slow ? 20ms : 1ms);
    spin(1000);
}

template <typename Step> static void start_stage(const char *name, Step step) {
    std::thread([=] {
        pthread_setname_np(pthread_self(), name);
        for (;;)
            step();
    }).detach();
}

int main(int, char **argv) {
    bool sick = !has_argument(argv, "healthy");
    start_stage("capture", [=] {
        std::this_thread::sleep_for(sick ? 0ms : 20ms);
        raw.send();
    });
    start_stage("decode", [] {
        raw.receive();
        decoded.send();
    });
    start_stage("stamp", [=] {
        decoded.receive();
        stamp_frame(sick);
        stamped.send();
    });
    for (;;)
        stamped.receive();
}
