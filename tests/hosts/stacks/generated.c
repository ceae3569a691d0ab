/* Runs two generated functions, prints the lines of a perf map for them, and goes on with other
 * work until its input is closed. */
#include "shapes.h"

#include <poll.h>
#include <sys/mman.h>

#if defined __x86_64__
/* push %rbp; mov %rsp, %rbp; 1: sub $1, %edi; jnz 1b; leave; ret */
static const char loop[] = "\x55\x48\x89\xe5\x83\xef\x01\x75\xfb\xc9\xc3";
#elif defined __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; 1: subs w0, w0, #1; b.ne 1b; ldp ...; ret */
static const unsigned loop[] = {0xa9bf7bfd, 0x910003fd, 0x71000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

KEEP_NAME static void run(char *code, const char *name) {
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    for (double end = thread_cpu() + 0.1; thread_cpu() < end;)
        ((void (*)(int))code)(1000000);
    printf("%lx %zx %s\n", (unsigned long)code, sizeof loop, name);
}

int main(void) {
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED, "mmap: %m");
    run(page, "first_made");
    run(page + 32, "second_made");
    puts("ready");
    fflush(stdout);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 20) == 0) {
    }
    return 0;
}
