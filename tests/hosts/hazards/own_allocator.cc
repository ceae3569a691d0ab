/* Uses malloc, every form of new, and the private entry points of jemalloc or tcmalloc (by
 * argument) on each other's blocks. That allocator must serve them all, and fail as C++ asks. */
#include "../host.h"

#include <cstdint>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <thread>

static constexpr size_t WIDE = 256;

#ifdef __cpp_aligned_new
static constexpr std::align_val_t wide{WIDE};
#endif

static void *(*own_allocate)(size_t size, int flags);
static void (*own_release)(void *block, size_t size, int flags);
static int (*mallctl)(const char *name, void *old, size_t *old_size, void *value, size_t size);
static int (*ownership)(const void *block);

template <typename Function> static void find(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
    CHECK(function, "%s is missing: the allocator is not loaded", name);
}

static void use_jemalloc() {
    find(own_allocate, "mallocx");
    find(own_release, "sdallocx");
    find(mallctl, "mallctl");
}

static void use_tcmalloc() {
    static void *(*tc_malloc)(size_t);
    static void (*tc_free_sized)(void *, size_t);
    find(tc_malloc, "tc_malloc");
    find(tc_free_sized, "tc_free_sized");
    find(ownership, "MallocExtension_GetOwnership");
    own_allocate = [](size_t n, int) { return tc_malloc(n); };
    own_release = [](void *p, size_t n, int) { tc_free_sized(p, n); };
}

static uint64_t jemalloc_count(const char *name) {
    uint64_t count = 0;
    size_t size = sizeof count;
    CHECK(!mallctl || mallctl(name, &count, &size, nullptr, 0) == 0, "cannot read %s", name);
    return count;
}

struct Form {
    const char *name;
    size_t alignment;
    void *(*allocate)(size_t);
    void (*release)(void *, size_t);
};

#define FORM(alignment, allocate, release)                                                         \
    {                                                                                              \
#allocate, alignment,                                                                      \
            [](size_t n) { return allocate; }, [](void *p, [[maybe_unused]] size_t n) { release; } \
    }

static const Form c_forms[] = {
    FORM(16, malloc(n), free(p)),
    FORM(16, calloc(n, 1), free(p)),
    FORM(16, realloc(malloc(16), n), free(p)),
    FORM(WIDE, aligned_alloc(WIDE, n), free(p)),
    FORM(WIDE, memalign(WIDE, n), free(p)),
    FORM(16, malloc(n), own_release(p, n, 0)),
    FORM(16, own_allocate(n, 0), free(p)),
    FORM(16, realloc(own_allocate(16, 0), n), own_release(p, n, 0)),
};

static const Form throwing_forms[] = {
    FORM(16, operator new(n), operator delete(p)),
    FORM(16, operator new(n), operator delete(p, n)),
    FORM(16, operator new[](n), operator delete[](p)),
    FORM(16, operator new[](n), operator delete[](p, n)),
#ifdef __cpp_aligned_new
    FORM(WIDE, operator new(n, wide), operator delete(p, wide)),
    FORM(WIDE, operator new(n, wide), operator delete(p, n, wide)),
    FORM(WIDE, operator new[](n, wide), operator delete[](p, wide)),
    FORM(WIDE, operator new[](n, wide), operator delete[](p, n, wide)),
#endif
};

static const Form nothrow_forms[] = {
    FORM(16, operator new(n, std::nothrow), operator delete(p, std::nothrow)),
    FORM(16, operator new[](n, std::nothrow), operator delete[](p, std::nothrow)),
#ifdef __cpp_aligned_new
    FORM(WIDE, operator new(n, wide, std::nothrow), operator delete(p, wide, std::nothrow)),
    FORM(WIDE, operator new[](n, wide, std::nothrow), operator delete[](p, wide, std::nothrow)),
#endif
};

static void check_success(const Form &form, size_t size) {
    const int tcmalloc_owned = 1;
    uint64_t allocated = jemalloc_count("thread.allocated");
    void *block = form.allocate(size);
    CHECK(block && (uintptr_t)block % form.alignment == 0, "%s gave %p", form.name, block);
    CHECK(mallctl ? jemalloc_count("thread.allocated") >= allocated + size
                  : ownership(block) == tcmalloc_owned,
          "%s went to another allocator", form.name);
    size_t usable = malloc_usable_size(block);
    CHECK(usable >= size, "%s: usable size %zu < %zu", form.name, usable, size);
    memset(block, 0x5a, usable);
    uint64_t released = jemalloc_count("thread.deallocated");
    form.release(block, size);
    CHECK(!mallctl || jemalloc_count("thread.deallocated") >= released + size,
          "the block from %s was not released", form.name);
}

static int handler_calls;

static void give_up_at_third_call() {
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

static void check_failure(const Form &form, bool throws) {
    handler_calls = 0;
    std::set_new_handler(give_up_at_third_call);
    bool thrown = false;
    try {
        CHECK(!form.allocate(SIZE_MAX / 4 + 1), "a huge %s succeeded", form.name);
    } catch (const std::bad_alloc &) {
        thrown = true;
    }
    CHECK(thrown == throws, "a huge %s %s", form.name, thrown ? "threw" : "did not throw");
    CHECK(handler_calls == 3, "%s called the new handler %d times of 3", form.name, handler_calls);
}

static void churn() {
    unsigned seed = gettid();
    for (double end = now() + 0.8; now() < end;) {
        size_t size = WIDE * (1 + rand_r(&seed) % (rand_r(&seed) % 16 ? 16 : 2048));
        for (const Form &form : c_forms)
            check_success(form, size);
        for (const Form &form : throwing_forms)
            check_success(form, size);
        for (const Form &form : nothrow_forms)
            check_success(form, size);
        work(200e-6);
    }
}

int main(int, char **argv) {
    if (has_argument(argv, "jemalloc"))
        use_jemalloc();
    else
        use_tcmalloc();
    std::thread a(churn), b(churn);
    churn();
    a.join();
    b.join();
    for (double end = now() + 0.4; now() < end;) {
        for (const Form &form : throwing_forms)
            check_failure(form, true);
        for (const Form &form : nothrow_forms)
            check_failure(form, false);
        work(0.02);
    }
    puts("ok");
    return 0;
}
