/* Starts shells by vfork, posix_spawn, system and popen while another thread allocates.
 * Each must give exactly the expected status and output. */
#include "../host.h"

#include <spawn.h>
#include <stdatomic.h>

static atomic_int stop;
static char *const shell[] = {"sh", "-c", "exit 7", NULL};

static void *busy(void *arg) {
    while (!stop)
        work(0.001);
    return arg;
}

__attribute__((noinline)) static pid_t vfork_exec(const char *path) {
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): vfork is what is tested. */
    pid_t pid = vfork();
    if (pid == 0) {
        execv(path, shell);
        _exit(9);
    }
    CHECK(pid > 0, "vfork: %m");
    return pid;
}

int main(void) {
    pthread_t thread = start(busy, NULL);
    for (double end = now() + 1.2; now() < end;) {
        reap(vfork_exec("/bin/sh"), 7, "the vfork child");
        reap(vfork_exec("/dev/null/missing"), 9, "the vfork child whose exec fails");

        pid_t pid;
        CHECK(posix_spawn(&pid, "/bin/sh", NULL, NULL, shell, environ) == 0, "posix_spawn failed");
        reap(pid, 7, "the spawned child");

        int status = system("exit 7");
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7, "system gave status %#x", status);

        char text[128] = "";
        FILE *output = popen("echo hello", "r");
        CHECK(output, "popen: %m");
        CHECK(fread(text, 1, sizeof text - 1, output) == 6, "popen read '%s': %m", text);
        CHECK(pclose(output) == 0, "pclose gave a failure status");
    }
    stop = 1;
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
