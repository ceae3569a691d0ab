#include "core/collect/sink/lock_sites.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/interpreted.h"

#include <inttypes.h>

/* The frames between a system call and the function that says what it is for. */
enum { WAIT_FRAMES = 5 };

/* Inlined functions are known only once a viewer has come, so a name must not rest on them. */
static const char *function_of(const struct model *model, frame_id frame) {
    return model_text(model, frames_lines(&model->frames, frame)->function);
}

static const char *file_of(const struct model *model, frame_id frame) {
    module_id module = model->frames.all.items[frame].module;
    return text_basename(model_text(model, model->frames.modules.items[module].path));
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static enum futex_use use_in(const char *function) {
    static const struct {
        const char *part;
        enum futex_use use;
    } uses[] = {
        {"Condvar", FUTEX_USE_CONDITION},     {"::lock_contended", FUTEX_USE_LOCK},
        {"::read_contended", FUTEX_USE_LOCK}, {"::write_contended", FUTEX_USE_WRITER},
        {"RawMutex", FUTEX_USE_PARKING},      {"RawRwLock", FUTEX_USE_PARKING},
        {"Mutex::Block", FUTEX_USE_PARKING},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (strstr(function, uses[i].part))
            return uses[i].use;
    return FUTEX_USE_UNKNOWN;
}

enum futex_use lock_sites_futex_use(const struct model *model, stack_id stack) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&model->stacks, stack, frames);
    enum futex_use use = FUTEX_USE_UNKNOWN;
    for (size_t i = 1; i <= MIN(depth, WAIT_FRAMES) && !use; i++)
        use = use_in(function_of(model, frames[depth - i]));
    return use;
}

bool lock_sites_is_plumbing(const char *function) {
    static const char *const runtimes[] = {"std::",      "core::",    "alloc::",     "parking_lot",
                                           "lock_api::", "__gthread", "__gnu_cxx::", "runtime.",
                                           "boost::",    "absl::",    "__libcpp_",   "__rust_",
                                           "[",          NULL};
    static const char *const wrappers[] = {"mutex", "rwlock", "semaphore", "futex", "_sem_"};
    /* Rust writes "<std::sync::Mutex>::lock", and C++ puts a template's return type first. */
    function += strspn(function, "<");
    size_t length = strcspn(function, "<(");
    const char *space = memrchr(function, ' ', length);
    if (starts_with_any(function, runtimes) || (space && starts_with_any(space + 1, runtimes)))
        return true;
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        const char *found = strcasestr(function, wrappers[i]);
        if (found && found < function + length)
            return true;
    }
    return false;
}

static bool is_in_system_library(const struct model *model, frame_id frame) {
    static const char *const libraries[] = {"libc.so",  "libc-",  "libpthread", "libstdc++",
                                            "ld-linux", "libc++", "libstd-",    NULL};
    return starts_with_any(file_of(model, frame), libraries);
}

/* These are at the root of every thread, and so tell no lock from another. */
static bool starts_threads(const char *function) {
    static const char *const starters[] = {"start_thread", "__libc_start", "_start",
                                           "clone",        "__clone",      NULL};
    return starts_with_any(function, starters);
}

/* A closure or lambda that a thread runs is usually inlined into one of these. */
static bool runs_closure(const char *function) {
    return strstr(function, "begin_short_backtrace") || strstr(function, "_State_impl") ||
           strstr(function, "__thread_proxy");
}

bool lock_sites_describe(const struct model *model, stack_id stack, struct buffer *text) {
    frame_id frames[STACK_MAX_DEPTH], chosen = FRAME_OTHER;
    for (size_t depth = interpreted_stack_frames(model, stack, frames); depth--;) {
        frame_id frame = frames[depth];
        const char *function = function_of(model, frame);
        if (starts_threads(function))
            break;
        if (!model->frames.all.items[frame].module || is_in_system_library(model, frame))
            continue;
        if (runs_closure(function)) {
            buffer_format(text, "at %s+0x%" PRIx64, file_of(model, frame),
                          model->frames.all.items[frame].address);
            return true;
        }
        /* Where all is plumbing, the outermost is the nearest to the program. A static binary has
         * libc's functions among its own. */
        chosen = frame;
        if (!lock_sites_is_plumbing(function) && strcmp(function, "syscall") != 0 &&
            !starts_with_any(function + strspn(function, "_"),
                             (const char *[]){"lll_", "pthread_", "sem_", "new_sem_", NULL}))
            break;
    }
    if (chosen)
        buffer_format(text, "in %s", function_of(model, chosen));
    return chosen;
}
