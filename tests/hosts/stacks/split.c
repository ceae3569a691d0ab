/* Splits its CPU time 60/30/10, and says what it measured. Arguments: seconds, and "kernel" to
 * spend the first part in system calls. */
#include "../answers/answer.h"

#include <fcntl.h>

/* It seldom asks for the time, as that is a system call, which an ordinary user cannot sample. */
static inline __attribute__((always_inline)) double compute(double seconds) {
    double began = thread_cpu();
    while (thread_cpu() < began + seconds)
        spin(2000000);
    return thread_cpu() - began;
}

KEEP_NAME static double sixty(double seconds) {
    return compute(seconds * 0.6);
}

KEEP_NAME static double sixty_in_kernel(double seconds) {
    static char zeroes[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    double began = thread_cpu();
    while (thread_cpu() < began + seconds * 0.6)
        CHECK(read(fd, zeroes, sizeof zeroes) > 0, "read: %m");
    close(fd);
    return thread_cpu() - began;
}

KEEP_NAME static double thirty(double seconds) {
    return compute(seconds * 0.3);
}

KEEP_NAME static double ten(double seconds) {
    return compute(seconds * 0.1);
}

int main(int argc, char **argv) {
    double seconds = number_argument(argc, argv, 1, 8);
    printf("sixty %f\n", has_argument(argv, "kernel") ? sixty_in_kernel(seconds) : sixty(seconds));
    printf("thirty %f\n", thirty(seconds));
    printf("ten %f\n", ten(seconds));
    stand_by();
    return 0;
}
