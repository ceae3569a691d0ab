#include "probes/signals/go_runtime.h"

#include "probes/libc/dynamic_section.h"

/* Each library in Go has a runtime of its own. */
static const void *_Atomic handlers[8];

/* Every Go object that uses libc exports this name. The loader's lock is not taken, since sigaction
 * may be called from a handler. */
static bool is_in_go_object(uintptr_t address) {
    static const char name[] = "_cgo_topofstack";
    const struct link_map *holder = NULL;
    /* Code lies between an object's base and its dynamic section. */
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_addr <= address && address < (uintptr_t)object->l_ld &&
            (!holder || object->l_ld < holder->l_ld))
            holder = object;
    const void *names = holder ? dynamic_table(holder, DT_STRTAB) : NULL;
    return names && memmem(names, dynamic_value(holder, DT_STRSZ), name, sizeof name);
}

/* Go has one handler for all signals, and always sets it for SIGFPE. */
void go_runtime_notice(int number, const void *handler, unsigned long flags) {
    if (number != SIGFPE || !(flags & SA_ONSTACK) || !is_in_go_object((uintptr_t)handler))
        return;
    for (size_t i = 0; i < LENGTH_OF(handlers) && !go_runtime_owns(handler); i++)
        atomic_compare_exchange_strong(&handlers[i], &(const void *){NULL}, handler);
}

bool go_runtime_is_present(void) {
    return handlers[0];
}

bool go_runtime_owns(const void *handler) {
    for (size_t i = 0; i < LENGTH_OF(handlers) && handlers[i]; i++)
        if (handlers[i] == handler)
            return true;
    return false;
}
