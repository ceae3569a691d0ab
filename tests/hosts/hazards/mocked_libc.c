/* Runs against the mocks of mocks.c, as a unit test would. No hook may look into their handles, or
 * read their clock. */
#include "../host.h"

#include <dirent.h>
#include <sys/epoll.h>

int main(void) {
    int epoll = epoll_create1(0);
    for (int round = 1; clock() < CLOCKS_PER_SEC / 4; round++) {
        FILE *stream = fopen("any", "r");
        DIR *folder = opendir("any");
        CHECK(stream && folder && fclose(stream) == 0 && closedir(folder) == 0, "a mock failed");
        epoll_wait(epoll, &(struct epoll_event){0}, 1, 0);
        spin(100000);
        double time = now();
        CHECK(time == round, "the clock was read %.0f times, not %d", time, round);
    }
    puts("ok");
    return 0;
}
