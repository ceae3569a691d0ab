/* Spends two seconds in four parts of libc. */
#include "../answers/answer.h"

enum { COUNT = 2000 };

static int numbers[COUNT];
static char text[64] = "1.25e-7";
static volatile double sum;

static int compare(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

NAMED static void sorts(void) {
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i * 7919 % COUNT;
    qsort(numbers, COUNT, sizeof *numbers, compare);
    sum += numbers[0];
}

NAMED static void prints(void) {
    for (int i = 0; i < COUNT; i++)
        snprintf(text, sizeof text, "%g %d %s", i / 7.0, i, "words");
}

NAMED static void parses(void) {
    for (int i = 0; i < COUNT; i++)
        sum += strtod(text, NULL);
}

NAMED static void allocates(void) {
    for (size_t i = 0; i < COUNT; i++) {
        void *volatile block = calloc(1, i % 300 + 1);
        free(block);
    }
}

int main(void) {
    while (thread_cpu() < 2) {
        sorts();
        prints();
        parses();
        allocates();
    }
    return 0;
}
