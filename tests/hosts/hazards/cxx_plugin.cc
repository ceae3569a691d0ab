/* The plugin of c_with_cxx_plugin.c. */
#include "../host.h"

#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>

namespace {

enum { FRAMES = 8 };

struct alignas(128) Wide {
    char bytes[128];
};

struct Guard {
    int *destroyed;
    std::unique_ptr<char[]> bytes{new char[100000]};
    std::unique_ptr<Wide> wide{new Wide};

    explicit Guard(int *counter) : destroyed(counter) {
#ifdef __cpp_aligned_new
        CHECK((uintptr_t)wide.get() % alignof(Wide) == 0, "aligned new gave a misaligned block");
#endif
    }

    ~Guard() {
        ++*destroyed;
    }
};

volatile size_t too_big = SIZE_MAX / 4;
void *volatile kept;

__attribute__((noinline)) void descend(int frames, int *destroyed, void (*leave)(int *)) {
    Guard guard(destroyed);
    work(200e-6);
    if (frames > 1)
        descend(frames - 1, destroyed, leave);
    else
        leave(destroyed);
}

template <typename Exception> void expect_throw(const char *what, void (*leave)(int *)) {
    int destroyed = 0;
    try {
        descend(FRAMES, &destroyed, leave);
        CHECK(false, "%s threw nothing", what);
    } catch (const Exception &) {
        CHECK(destroyed == FRAMES, "%s ran %d of %d destructors", what, destroyed, FRAMES);
    }
}

} // namespace

extern "C" void plugin_throw_and_catch() {
    expect_throw<std::runtime_error>("throw", [](int *) { throw std::runtime_error("thrown"); });
    expect_throw<std::bad_alloc>("a huge new", [](int *) { kept = new char[too_big]; });
    kept = new (std::nothrow) char[too_big];
    CHECK(!kept, "a huge nothrow new succeeded");
}

extern "C" void *plugin_exit_thread(void *destroyed) {
    descend(FRAMES, static_cast<int *>(destroyed), [](int *value) { pthread_exit(value); });
    return nullptr;
}
