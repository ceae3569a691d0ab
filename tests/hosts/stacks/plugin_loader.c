/* Obeys the words on standard input: "load PATH", "unload", and "first" or "second", which run the
 * library under a function of that name. */
#include "shapes.h"

#include <dlfcn.h>

static void (*run)(double);

KEEP_NAME static void first(void) {
    run(0.06);
    KEEP(1);
}

KEEP_NAME static void second(void) {
    run(0.06);
    KEEP(2);
}

int main(void) {
    void *library = NULL;
    for (char word[256]; scanf("%255s", word) == 1; fflush(stdout)) {
        if (strcmp(word, "load") == 0 && scanf("%255s", word) == 1) {
            CHECK((library = dlopen(word, RTLD_NOW)), "%s", dlerror());
            run = (void (*)(double))dlsym(library, "run");
            printf("loaded at %p\n", (void *)run);
            continue;
        }
        CHECK(library && run, "nothing is loaded");
        if (strcmp(word, "unload") == 0)
            dlclose(library);
        else if (strcmp(word, "first") == 0)
            first();
        else
            second();
    }
    return 0;
}
