#include "core/collect/python/threads.h"

#include "core/base/text.h"
#include "core/collect/python/dicts.h"
#include "core/collect/python/waits.h"

#include <pthread.h>

enum { MAIN_INTERPRETER_AFTER_HEAD = 8, MODULE_DICT = 16, MAX_THREAD_STATES = 16384 };

/* CPython's _gil_runtime_state, which is alike in every version that we know. */
struct gil {
    struct gil_state {
        uint64_t interval, last_holder;
        int locked;
        uint64_t switch_number;
    } state;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
    pthread_cond_t switch_condition;
    pthread_mutex_t switch_mutex;
};

_Static_assert(sizeof(struct gil) <= UINT8_MAX, "an interpreter_lock can describe the GIL");

static uint64_t main_interpreter(const struct process *process, const struct python *python) {
    return python_read_word(process, python->runtime + python->layout.runtime.interpreters +
                                         MAIN_INTERPRETER_AFTER_HEAD);
}

static struct interpreter_lock find_gil(const struct process *process) {
    const struct python *python = python_of(process);
    const struct python_layout *layout = &python->layout;
    uint64_t start = python->runtime + layout->runtime.gil;
    if (!layout->runtime.gil) {
        uint64_t interpreter = main_interpreter(process, python);
        start = interpreter ? python_read_word(process, interpreter + layout->interpreter.gil) : 0;
    }
    return (struct interpreter_lock){start, start ? sizeof(struct gil) : 0,
                                     offsetof(struct gil, state.locked),
                                     offsetof(struct gil, condition), offsetof(struct gil, mutex)};
}

static struct interpreter_hold read_hold(const struct process *process,
                                         const struct interpreter_lock *lock) {
    struct gil_state gil;
    if (!python_read(process, lock->start, &gil, sizeof gil))
        return (struct interpreter_hold){0};
    return (struct interpreter_hold){
        gil.locked == 1 ? python_thread_tid(process, python_of(process), gil.last_holder) : 0,
        gil.switch_number + 1};
}

/* Each key costs a system call, so the search goes on from where it last ended. */
static uint64_t find_module_dict(const struct process *process, struct python *python,
                                 struct python_dict *modules) {
    struct python_registry *registry = &python->registry;
    uint64_t interpreter = main_interpreter(process, python);
    if (!interpreter ||
        !python_read_dict(
            process, python,
            python_read_word(process, interpreter + python->layout.interpreter.modules), modules))
        return 0;
    size_t first = modules->keys == registry->modules_keys ? registry->modules_passed : 0;
    const struct python_entry *module =
        python_dict_find(process, python, modules, first, "threading");
    registry->modules_keys = modules->keys;
    registry->modules_passed = module ? 0 : modules->entries.count;
    return module ? python_read_word(process, module->value + MODULE_DICT) : 0;
}

/* threading._active has each Thread, by its pthread_t. */
static bool read_active(const struct process *process, struct python *python,
                        struct python_dict *dict) {
    struct python_registry *registry = &python->registry;
    registry->module_dict = registry->module_dict ?: find_module_dict(process, python, dict);
    if (registry->module_dict && !registry->active &&
        python_read_dict(process, python, registry->module_dict, dict)) {
        const struct python_entry *entry = python_dict_find(process, python, dict, 0, "_active");
        registry->active = entry ? entry->value : 0;
    }
    if (registry->active && python_read_dict(process, python, registry->active, dict))
        return true;
    /* The module is not ready yet, or has been torn down. */
    registry->module_dict = registry->active = 0;
    return false;
}

static bool read_name(const struct process *process, struct python *python, uint64_t thread,
                      struct python_dict *attributes, struct buffer *name) {
    uint64_t *key = &python->registry.name_key;
    if (!python_read_attributes(process, python, thread, attributes))
        return false;
    const struct python_entry *found = NULL;
    array_each (entry, &attributes->entries)
        found = *key && entry->key == *key ? entry : found;
    if (!(found = found ?: python_dict_find(process, python, attributes, 0, "_name")))
        return false;
    *key = found->key;
    name->count = 0;
    return python_read_str(process, python, found->value, name) && name->count;
}

/* A server with a thread for each request would bring a name for each request. */
static void drop_large_number(struct buffer *name) {
    enum { MAX_DIGITS = 2, PREFIX = sizeof "Thread-" - 1 };
    size_t digits =
        text_starts_with(name->items, "Thread-") ? strspn(name->items + PREFIX, "0123456789") : 0;
    if (digits > MAX_DIGITS) {
        name->items[PREFIX] = 'N';
        memmove(name->items + PREFIX + 1, name->items + PREFIX + digits,
                name->count - PREFIX - digits + 1);
        name->count -= digits - 1;
    }
}

/* Python gives these to threads that it did not start, whose own names say more. */
static bool is_placeholder(const char *name) {
    return strcmp(name, "MainThread") == 0 || text_starts_with(name, "Dummy-");
}

static void name_thread(struct process *process, struct python *python, struct thread *thread,
                        uint64_t object, thread_namer *namer) {
    struct python_dict attributes = {0};
    struct buffer name = {0}, again = {0};
    if (read_name(process, python, object, &attributes, &name) && !is_placeholder(name.items)) {
        /* A str may be freed while it is read, so a new name must be there twice. */
        bool is_certain =
            strcmp(name.items, model_text(process->session->model, thread->given_name)) == 0 ||
            (read_name(process, python, object, &attributes, &again) &&
             strcmp(name.items, again.items) == 0);
        drop_large_number(&name);
        if (is_certain)
            namer(process, thread, name.items);
    }
    array_free(&attributes.entries);
    array_free(&name);
    array_free(&again);
}

static void name_threads(struct process *process, thread_namer *namer) {
    struct python *python = (struct python *)python_of(process);
    const struct python_layout *layout = &python->layout;
    struct python_dict active = {0};
    struct map objects = {0};
    uint64_t state = 0, words[32];
    if (read_active(process, python, &active)) {
        /* An int of this size is its own hash. */
        array_each (entry, &active.entries)
            if (entry->value)
                map_set(&objects, entry->hash, entry->value);
        state = python_read_word(process,
                                 main_interpreter(process, python) + layout->interpreter.threads);
    }
    for (size_t i = 0; state && i < MAX_THREAD_STATES &&
                       python_read(process, state, words, layout->thread.native_id + sizeof *words);
         i++) {
        uint64_t id = words[layout->thread.id / sizeof *words], object = map_get(&objects, id);
        struct thread *thread =
            thread_find(process, (pid_t)words[layout->thread.native_id / sizeof *words]);
        if (thread && object) {
            name_thread(process, python, thread, object, namer);
            map_remove(&objects, id);
        }
        state = words[PYTHON_THREAD_NEXT / sizeof *words];
    }
    array_free(&active.entries);
    map_free(&objects);
}

const struct interpreter_threading python_threading = {
    .lock_name = "GIL",
    .find_lock = find_gil,
    .read_hold = read_hold,
    .name_threads = name_threads,
    .explain_semaphore = python_explain_semaphore,
};
