/* Charts the lines that it reads, and the length of the last one. Run it under proftop. */
#include <proftop.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    struct proftop_meter *lines, *length;
    proftop_counter("lines", &lines);
    proftop_gauge("line length", &length);
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        proftop_counter_add(lines, 1);
        proftop_gauge_set(length, (double)strcspn(line, "\n"));
    }
}
