/* Eight threads that were all pinned to one core. Those of the twin have little to do. */
#include "gallery/serving.h"

KEEP_NAME static void mix_audio(void) {
    COMPUTE(5);
}

static void *channel(void *pause_ms) {
    for (;;) {
        mix_audio();
        SLEEP(as_number(pause_ms));
    }
    return NULL;
}

int main(int argc, char **argv) {
    use_one_core();
    for (int i = 0; i < 8; i++)
        start_named("channel", channel, is_sick(argv) ? 10 : 200 + 17 * i);
    rest();
}
