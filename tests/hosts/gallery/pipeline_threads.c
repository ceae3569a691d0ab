/* Three threads joined by pipes, of which the second sets the pace. In the twin the input does. */
#include "gallery/serving.h"

enum { BLOCK = 4096 };
static int parsed[2], packed[2];

KEEP_NAME static void parse_block(void) {
    COMPUTE(0.2);
}
KEEP_NAME static void compress_block(void) {
    COMPUTE(4);
}
KEEP_NAME static void store_block(void) {
    COMPUTE(0.2);
}

static void *parser(void *pause_ms) {
    char block[BLOCK] = "";
    do {
        if (pause_ms)
            SLEEP(as_number(pause_ms));
        parse_block();
    } while (write(parsed[1], block, BLOCK) > 0);
    return NULL;
}

static void *compressor(void *unused) {
    char block[BLOCK];
    while (read(parsed[0], block, BLOCK) > 0) {
        compress_block();
        CHECK(write(packed[1], block, BLOCK) > 0, "write: %m");
    }
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(pipe(parsed) == 0 && pipe(packed) == 0, "pipe: %m");
    start_named("parser", parser, is_sick(argv) ? 0 : 25);
    start_named("compressor", compressor, 0);
    char block[BLOCK];
    while (read(packed[0], block, BLOCK) > 0)
        store_block();
}
