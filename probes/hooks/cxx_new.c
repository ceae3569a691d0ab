/* Hooks on C++'s new and delete. libstdc++'s operators call malloc, where they are sampled; those
 * of an allocator such as jemalloc do not. All arguments are in registers, so the longest signature
 * serves for every operator. */
#include "probes/hooks/allocator.h"
#include "probes/libc/real.h"
#include "probes/record/heap.h"
#include "probes/record/lock_lives.h"

enum variant { PLAIN = 0, ALIGNED = 1, NOTHROW = 2 };

#define ENUMERATE(name, ...) OPERATOR##name,
enum operator_id { NEW_OPERATORS(ENUMERATE) DELETE_OPERATORS(ENUMERATE) OPERATOR_COUNT };

#define NAME_OF(name, ...) #name,
static const char names[OPERATOR_COUNT][40] = {NEW_OPERATORS(NAME_OF) DELETE_OPERATORS(NAME_OF)};

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

static struct {
    void *real; /* NULL in a C program, whose C++ plugins have their own scope. */
    bool bypasses_malloc;
} operators[OPERATOR_COUNT];

static _Atomic bool is_prepared;

void cxx_new_prepare(void) {
    if (is_prepared)
        return;
    real_resolve();
    struct code_range allocator = code_range_of(real.malloc);
    for (size_t i = 0; i < OPERATOR_COUNT && (i == 0 || operators[0].real); i++) {
        operators[i].real = dlsym(RTLD_NEXT, names[i]);
        operators[i].bypasses_malloc = code_range_holds(allocator, operators[i].real);
    }
    if (!operators[0].real)
        dlerror();
    is_prepared = true;
}

/* Some of an allocator's operators do call malloc or its kin, as jemalloc's aligned ones do, and
 * must not be counted twice. A trial call that changes the countdown shows which. */
void cxx_new_calibrate(void) {
    enum { TRIAL_BYTES = 64 };
    for (size_t i = 0; i < OPERATOR_ZdlPv; i++) {
        bool is_array = names[i][3] == 'a', is_aligned = strstr(names[i], "align");
        enum operator_id plain = is_array ? OPERATOR_ZdaPv : OPERATOR_ZdlPv;
        enum operator_id aligned =
            is_array ? OPERATOR_ZdaPvSt11align_val_t : OPERATOR_ZdlPvSt11align_val_t;
        delete_function *release = operators[is_aligned ? aligned : plain].real;
        if (!operators[i].bypasses_malloc || !release)
            continue;
        self.heap_countdown = SIZE_MAX;
        void *block = ((new_function *)operators[i].real)(TRIAL_BYTES, TRIAL_BYTES, 0);
        operators[i].bypasses_malloc = self.heap_countdown == SIZE_MAX;
        release(block, TRIAL_BYTES, 0);
        heap_restart_countdown();
    }
}

/* The operator that the caller would have had without us, to run its new-handler and to throw. */
static new_function *operator_seen_by(const void *caller, enum operator_id id) {
    Dl_info found;
    const char *scopes[] = {dladdr(caller, &found) ? found.dli_fname : "", "libstdc++.so.6",
                            "libc++.so.1"};
    for (size_t i = 0; i < LENGTH_OF(scopes); i++) {
        void *scope = dlopen(scopes[i], RTLD_LAZY | RTLD_NOLOAD);
        void *function = scope ? dlsym(scope, names[id]) : NULL;
        if (scope)
            REAL(dlclose)(scope);
        if (function && !code_range_holds(code_range_of(cxx_new_prepare), function))
            return function;
    }
    return NULL;
}

__attribute__((noinline)) static void *new_without_real(enum operator_id id, unsigned variant,
                                                        size_t size, size_t second, size_t third,
                                                        const void *caller) {
    cxx_new_prepare();
    new_function *function = operators[id].real;
    if (function)
        return function(size, second, third);
    void *block = variant & ALIGNED ? memalign(second, size ? size : 1) : malloc(size ? size : 1);
    if (block)
        return block;
    if ((function = operator_seen_by(caller, id)))
        return function(size, second, third);
    if (!(variant & NOTHROW))
        abort();
    return NULL;
}

#define NEW_HOOK(name, variant)                                                   \
    EXPORT void *name(size_t size, size_t second, size_t third) {                 \
        new_function *function = operators[OPERATOR##name].real;                  \
        if (!LIKELY(function))                                                    \
            return new_without_real(OPERATOR##name, variant, size, second, third, \
                                    __builtin_return_address(0));                 \
        if (!operators[OPERATOR##name].bypasses_malloc || heap_skips(size))       \
            return function(size, second, third);                                 \
        return heap_sampled(function(size, second, third), size);                 \
    }

NEW_OPERATORS(NEW_HOOK)

__attribute__((noinline)) static void delete_slowly(enum operator_id id, void *block, size_t second,
                                                    size_t third) {
    cxx_new_prepare();
    heap_freeing(block);
    delete_function *function = operators[id].real;
    /* Only malloc's own blocks can be measured. Another delete that ends in free is seen there. */
    if (malloc_owns_code(function))
        lock_lives_end_in_block(block);
    if (function)
        function(block, second, third);
    else
        free(block);
}

#define DELETE_HOOK(name, ...)                                      \
    EXPORT void name(void *block, size_t second, size_t third) {    \
        delete_function *function = operators[OPERATOR##name].real; \
        if (LIKELY(function) && !heap_may_track(block))             \
            function(block, second, third);                         \
        else                                                        \
            delete_slowly(OPERATOR##name, block, second, third);    \
    }

DELETE_OPERATORS(DELETE_HOOK)
