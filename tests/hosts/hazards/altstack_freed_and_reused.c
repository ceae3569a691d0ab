/* Leaves an alternate stack installed, though its memory is first used for data and then unmapped.
 * That is safe as it handles no signal meanwhile. Then it jumps out of a handler on a stack that
 * lies in main's own frame, which a fortified longjmp allows only from an alternate stack. */
#include "../host.h"

#include <setjmp.h>
#include <sys/mman.h>

enum { STACK_BYTES = 64 << 10, FILL = 0x5a };

static sigjmp_buf recovery;

static void jump_out(int sig) {
    siglongjmp(recovery, sig);
}

__attribute__((noinline)) static void raise_and_recover(void) {
    if (sigsetjmp(recovery, 1) == 0) {
        raise(SIGUSR1);
        CHECK(0, "the handler returned");
    }
}

int main(void) {
    char *area =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sigaltstack(&(stack_t){area, 0, STACK_BYTES}, NULL) == 0, "sigaltstack: %m");
    memset(area, FILL, STACK_BYTES);
    work(0.4);
    for (size_t i = 0; i < STACK_BYTES; i++)
        CHECK(((volatile char *)area)[i] == FILL, "the data was overwritten");
    munmap(area, STACK_BYTES);
    work(0.4);

    char in_frame[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){in_frame, 0, sizeof in_frame}, NULL) == 0, "sigaltstack: %m");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, NULL);
    for (double end = now() + 0.4; now() < end; work(0.001))
        raise_and_recover();
    puts("ok");
    return 0;
}
