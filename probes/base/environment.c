#include "probes/base/environment.h"

#include "probes/base/kernel.h"

#include <sys/auxv.h>
#include <unistd.h>

static char **find(const char *name, size_t length) {
    char **entry = environ;
    while (entry && *entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '='))
        entry++;
    return entry;
}

char *environment_get(const char *name) {
    size_t length = strlen(name);
    char **entry = find(name, length);
    return entry && *entry && (*entry)[length + 1] && !getauxval(AT_SECURE) ? *entry + length + 1
                                                                            : NULL;
}

void environment_export(char *entry) {
    char **place = find(entry, strcspn(entry, "="));
    if (!place)
        return;
    if (*place) {
        *place = entry;
        return;
    }
    /* Zeroes follow the end, for programs that look there for the auxiliary vector. */
    size_t count = (size_t)(place - environ);
    char **grown = kernel_allocate((count + 4) * sizeof *grown);
    if (!grown)
        return;
    memcpy(grown, environ, count * sizeof *grown);
    grown[count] = entry;
    environ = grown;
}
