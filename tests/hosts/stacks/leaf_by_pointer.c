/* Parks in flock, called through a pointer by a function that was too. Another function, with a
 * frame of the same size, has the only direct call and never runs. */
#include "../answers/answer.h"

#include <fcntl.h>
#include <sys/file.h>

static int (*volatile take_lock)(int, int) = flock;
static volatile int counter;

KEEP_NAME void never_runs(int fd) {
    flock(fd, LOCK_EX);
    counter++;
}

KEEP_NAME static void waits(int fd) {
    take_lock(fd, LOCK_EX);
    counter++;
}

int main(void) {
    void (*volatile job)(int) = waits;
    take_lock(open("lock", O_CREAT | O_RDWR, 0600), LOCK_EX);
    puts("ready");
    fflush(stdout);
    job(open("lock", O_RDWR));
    return counter;
}
