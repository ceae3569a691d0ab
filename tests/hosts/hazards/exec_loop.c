/* Computes and execs itself over and over, from the main thread or from another ("thread").
 * Each image must get the mask and the SIGURG action set for it, and no pending signal.
 * Some run without LD_PRELOAD, where nothing can disguise what the kernel holds. */
#include "../host.h"

#include <fcntl.h>

enum { IMAGES = 60 };

static const char self[] = "/proc/self/exe";
static char *name, *mode;
static int image;

/* The periods share no factor, so the cases come in many combinations. */
static sigset_t mask_for(int number) {
    sigset_t mask;
    if (number % 2)
        sigfillset(&mask);
    else
        sigemptyset(&mask);
    return mask;
}

static sighandler_t action_for(int number) {
    return number % 7 < 2 ? SIG_IGN : SIG_DFL;
}

static int preloads(int number) {
    return number % 5 != 3;
}

static void check_inheritance(void) {
    sigset_t mask = mask_for(image), pending;
    struct sigaction action;
    expect_mask(&mask, "after exec");
    sigemptyset(&pending);
    CHECK(sigpending(&pending) == 0, "sigpending: %m");
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        CHECK(!sigismember(&pending, sig), "signal %d is pending in image %d", sig, image);
    CHECK(sigaction(SIGURG, NULL, &action) == 0 && action.sa_handler == action_for(image),
          "SIGURG has the wrong action in image %d", image);
}

static void move_variable(const char *from, const char *to) {
    const char *value = getenv(from);
    if (value) {
        setenv(to, value, 1);
        unsetenv(from);
    }
}

static void *exec_next(void *arg) {
    int next = image + 1;
    char number[16];
    snprintf(number, sizeof number, "%d", next);
    char *args[] = {name, mode, number, NULL};
    if (preloads(next))
        move_variable("SAVED_PRELOAD", "LD_PRELOAD");
    else
        move_variable("LD_PRELOAD", "SAVED_PRELOAD");
    sigset_t mask = mask_for(next);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    signal(SIGURG, action_for(next));

    CHECK(execv("/dev/null/missing", args) < 0 && errno == ENOTDIR, "a failing exec: %m");
    expect_mask(&mask, "after a failed exec");
    work(0.012);
    if (next % 3 == 0)
        execl(self, name, mode, number, (char *)NULL);
    else if (next % 3 == 1)
        execvp(self, args);
    else
        fexecve(open(self, O_RDONLY | O_CLOEXEC), args, environ);
    CHECK(0, "exec: %m");
    return arg;
}

int main(int argc, char **argv) {
    name = argv[0];
    mode = argc > 1 ? argv[1] : "main";
    image = argc > 2 ? atoi(argv[2]) : 0;
    work(0.006);
    if (image > 0)
        check_inheritance();
    if (image == IMAGES) {
        puts("ok");
        return 0;
    }
    if (strcmp(mode, "thread") != 0)
        exec_next(NULL);
    start(exec_next, NULL);
    for (;;)
        work(1.0);
}
