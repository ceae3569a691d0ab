/* Parks as many threads as the argument says, and stands by. */
#include "../answers/answer.h"

static pthread_barrier_t all_started;

NAMED static void *parked(void *unused) {
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

int main(int argc, char **argv) {
    unsigned count = (unsigned)number_argument(argc, argv, 1, 1000);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        start_with_stack(parked, NULL, 64 * 1024);
    pthread_barrier_wait(&all_started);
    stand_by();
    return 0;
}
