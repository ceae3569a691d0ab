/* Links a library whose constructor starts threads, which happens before that of a preloaded
 * library runs. Those threads, and the ones that they start, must compute and finish. */
#include "../host.h"

int early_threads_finish(void);

int main(void) {
    work(1.2);
    int finished = early_threads_finish();
    CHECK(finished == 2, "%d of 2 early threads finished", finished);
    puts("ok");
    return 0;
}
