/* Hooks on C++'s new and delete. The C++ library's own call malloc, where we see them; those of an
 * allocator such as jemalloc do not. All take their arguments in registers, so one signature with
 * the most arguments serves for each. */
#include "probes/heap.h"
#include "probes/next.h"

enum variant { PLAIN = 0, ALIGNED = 1, NOTHROW = 2 };

// clang-format off
#define NEW_OPERATORS(X) \
    X(_Znwm, PLAIN) X(_ZnwmRKSt9nothrow_t, NOTHROW) \
    X(_Znam, PLAIN) X(_ZnamRKSt9nothrow_t, NOTHROW) \
    X(_ZnwmSt11align_val_t, ALIGNED) X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) \
    X(_ZnamSt11align_val_t, ALIGNED) X(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)
#define DELETE_OPERATORS(X) \
    X(_ZdlPv, PLAIN) X(_ZdlPvm, PLAIN) X(_ZdlPvRKSt9nothrow_t, PLAIN) \
    X(_ZdaPv, PLAIN) X(_ZdaPvm, PLAIN) X(_ZdaPvRKSt9nothrow_t, PLAIN) \
    X(_ZdlPvSt11align_val_t, PLAIN) X(_ZdlPvmSt11align_val_t, PLAIN) \
    X(_ZdaPvSt11align_val_t, PLAIN) X(_ZdaPvmSt11align_val_t, PLAIN) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, PLAIN) X(_ZdaPvSt11align_val_tRKSt9nothrow_t, PLAIN)
// clang-format on

#define ENUMERATE(name, variant) OPERATOR##name,
enum operator_id { NEW_OPERATORS(ENUMERATE) DELETE_OPERATORS(ENUMERATE) OPERATOR_COUNT };

#define SPELL(name, variant) #name,
static const char names[OPERATOR_COUNT][40] = {NEW_OPERATORS(SPELL) DELETE_OPERATORS(SPELL)};

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

static struct {
    void *next; /* NULL in a C program, whose C++ plugins have their own scope. */
    bool bypasses_malloc;
} operators[OPERATOR_COUNT];

static _Atomic bool is_prepared;

void cxx_new_prepare(void) {
    if (is_prepared)
        return;
    next_resolve();
    struct code_range allocator = next_code_range(next.malloc);
    for (size_t i = 0; i < OPERATOR_COUNT && (i == 0 || operators[0].next); i++) {
        operators[i].next = dlsym(RTLD_NEXT, names[i]);
        operators[i].bypasses_malloc = code_range_holds(allocator, operators[i].next);
    }
    if (!operators[0].next)
        dlerror();
    is_prepared = true;
}

/* Some of an allocator's operators do call malloc or its kin: jemalloc's aligned ones, for one.
 * Only trying them tells which. */
void cxx_new_calibrate(void) {
    enum { TRIAL_BYTES = 64 };
    for (size_t i = 0; i < OPERATOR_ZdlPv; i++) {
        bool is_array = names[i][3] == 'a', is_aligned = strstr(names[i], "align");
        enum operator_id plain = is_array ? OPERATOR_ZdaPv : OPERATOR_ZdlPv;
        enum operator_id aligned =
            is_array ? OPERATOR_ZdaPvSt11align_val_t : OPERATOR_ZdlPvSt11align_val_t;
        delete_function *release = operators[is_aligned ? aligned : plain].next;
        if (!operators[i].bypasses_malloc || !release)
            continue;
        self.heap_countdown = SIZE_MAX;
        void *block = ((new_function *)operators[i].next)(TRIAL_BYTES, TRIAL_BYTES, 0);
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
            NEXT(dlclose)(scope);
        if (function && !code_range_holds(next_code_range(cxx_new_prepare), function))
            return function;
    }
    return NULL;
}

__attribute__((noinline)) static void *new_without_next(enum operator_id id, unsigned variant,
                                                        size_t size, size_t second, size_t third,
                                                        const void *caller) {
    cxx_new_prepare();
    new_function *function = operators[id].next;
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
        new_function *function = operators[OPERATOR##name].next;                  \
        if (!LIKELY(function))                                                    \
            return new_without_next(OPERATOR##name, variant, size, second, third, \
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
    delete_function *function = operators[id].next;
    if (function)
        function(block, second, third);
    else
        free(block);
}

#define DELETE_HOOK(name, variant)                                  \
    EXPORT void name(void *block, size_t second, size_t third) {    \
        delete_function *function = operators[OPERATOR##name].next; \
        if (LIKELY(function) && !heap_may_track(block))             \
            function(block, second, third);                         \
        else                                                        \
            delete_slowly(OPERATOR##name, block, second, third);    \
    }

DELETE_OPERATORS(DELETE_HOOK)
