/* A dlsym that allocates at its first call, as glibc's did before 2.34. */
#include <dlfcn.h>
#include <stdlib.h>

void *dlsym_state;

/* Volatile, or a tail call would make RTLD_NEXT mean what follows our caller. */
void *dlsym(void *handle, const char *name) {
    static void *(*next)(void *handle, const char *name);
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    dlsym_state = dlsym_state ?: calloc(1, 32);
    for (int i = 0; !next && i < 3; i++)
        next = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    void *volatile found = next ? next(handle, name) : NULL;
    return found;
}
