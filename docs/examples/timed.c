/* Asks for a profile of the next half second, and gets on with its work. */
#include <proftop.h>
#include <unistd.h>

__attribute__((noinline)) static void serve(void) {
    char request;
    while (read(STDIN_FILENO, &request, 1) > 0)
        continue;
}

int main(void) {
    proftop_start(NULL);
    if (proftop_timed_file("wall", 0.5, "serve.folded") != PROFTOP_OK)
        return 1;
    serve();
}
