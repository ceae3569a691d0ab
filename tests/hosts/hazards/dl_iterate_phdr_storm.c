/* Two threads list the loaded objects with a callback that takes a mutex, which the main thread
 * holds while it computes and allocates. Nothing may deadlock and each walk must list libc. */
#include "../host.h"

#include <link.h>
#include <stdatomic.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static atomic_int stop;

static int visit(struct dl_phdr_info *info, size_t size, void *found) {
    (void)size;
    pthread_mutex_lock(&table);
    char *volatile name = strdup(info->dlpi_name);
    CHECK(name, "strdup failed");
    if (strstr(name, "libc.so"))
        *(int *)found = 1;
    free(name);
    pthread_mutex_unlock(&table);
    return 0;
}

static void *walk(void *arg) {
    while (!stop) {
        int found = 0;
        dl_iterate_phdr(visit, &found);
        CHECK(found, "libc was not listed");
    }
    return arg;
}

int main(void) {
    pthread_t a = start(walk, NULL), b = start(walk, NULL);
    for (double end = now() + 1.2; now() < end;) {
        pthread_mutex_lock(&table);
        work(500e-6);
        pthread_mutex_unlock(&table);
        burn(100e-6);
    }
    stop = 1;
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts("ok");
    return 0;
}
