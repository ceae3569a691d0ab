/* Forks with 3 GiB of heap in use, or less where memory is short. Such a fork outlasts a sampling
 * period, and some kernels start it over at each signal. It must finish, with the heap intact. */
#include "../host.h"

enum { PAGE = 4096, BLOCK = 64 * 1024, MOST_BLOCKS = (3L << 30) / BLOCK };

static char *blocks[MOST_BLOCKS];

/* The number after the label in a file, or the fallback. */
static long read_number(const char *path, const char *label, long fallback) {
    char text[4096] = "", *end;
    FILE *file = fopen(path, "r");
    if (!file)
        return fallback;
    size_t length = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    char *found = length ? strstr(text, label) : NULL;
    if (!found)
        return fallback;
    found += strlen(label);
    long number = strtol(found, &end, 10);
    return end == found ? fallback : number;
}

static long affordable_blocks(void) {
    long machine = read_number("/proc/meminfo", "MemAvailable:", 1 << 20) * 1024;
    long group = read_number("/sys/fs/cgroup/memory.max", "", machine);
    long count = (group < machine ? group : machine) / 3 / BLOCK;
    if (count >= MOST_BLOCKS)
        return MOST_BLOCKS;
    fprintf(stderr, "not exercised: a heap of over %ld MiB\n", count * BLOCK >> 20);
    return count;
}

static void check_heap(long count) {
    for (long i = 0; i < count; i++)
        CHECK(blocks[i][0] == (char)i, "block %ld changed", i);
}

int main(void) {
    long count = affordable_blocks();
    for (long i = 0; i < count; i++) {
        blocks[i] = malloc(BLOCK);
        CHECK(blocks[i], "malloc failed");
        for (int offset = 0; offset < BLOCK; offset += PAGE)
            blocks[i][offset] = (char)i;
    }
    for (int i = 0; i < 3; i++) {
        work(0.1);
        pid_t pid = fork();
        CHECK(pid >= 0, "fork: %m");
        if (pid == 0) {
            check_heap(count);
            work(0.03);
            exit(7);
        }
        reap(pid, 7, "the child");
    }
    check_heap(count);
    puts("ok");
    return 0;
}
