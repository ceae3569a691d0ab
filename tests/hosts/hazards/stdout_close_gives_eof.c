/* Starts a copy of itself on a pipe; the copy writes a line, closes its stdout and lives on.
 * The reader must get exactly that line and then EOF while the copy is still alive. */
#include "../host.h"

#include <fcntl.h>
#include <spawn.h>

static int writer(void) {
    char byte;
    work(0.6);
    if (write(STDOUT_FILENO, "line\n", 5) != 5 || close(STDOUT_FILENO) != 0)
        return 2;
    work(0.5);
    return read(STDIN_FILENO, &byte, 1) == 1 ? 0 : 3;
}

int main(int argc, char **argv) {
    if (argc > 1)
        return writer();
    int output[2], input[2];
    CHECK(pipe2(output, O_CLOEXEC) == 0 && pipe2(input, O_CLOEXEC) == 0, "pipe2: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    pid_t pid;
    char *args[] = {argv[0], "writer", NULL};
    CHECK(posix_spawn(&pid, "/proc/self/exe", &actions, NULL, args, environ) == 0,
          "posix_spawn failed");
    close(output[1]);

    char text[256] = "";
    size_t length = 0;
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    for (double end = now() + 5;; usleep(1000)) {
        ssize_t got = read(output[0], text + length, sizeof text - 1 - length);
        if (got == 0)
            break;
        if (got > 0)
            length += got;
        CHECK(now() < end, "no EOF after 5 s: something else holds the pipe open");
    }
    CHECK(strcmp(text, "line\n") == 0, "read '%s'", text);
    CHECK(write(input[1], "x", 1) == 1, "write: %m");
    reap(pid, 0, "the writer");
    puts("ok");
    return 0;
}
