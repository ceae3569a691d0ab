/* Takes a new title for each line of input, allocates a block under it and frees the one before.
 * It waits a little first, so that the title has been seen. */
#include "host.h"

KEEP_NAME static void *keep_block(void) {
    void *block = malloc(8 << 20);
    spin(1);
    return block;
}

int main(int argc, char **argv) {
    size_t room = (size_t)(argv[argc - 1] + strlen(argv[argc - 1]) - argv[0]);
    void *volatile block = NULL;
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        strncpy(argv[0], line, room);
        burn(0.6);
        free(block);
        block = keep_block();
        printf("done %s\n", line);
        fflush(stdout);
    }
    return 0; /* NOLINT(clang-analyzer-unix.Malloc): the last block is to stay. */
}
