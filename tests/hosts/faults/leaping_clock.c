/* Gives the probes a coarse clock that, after a line of input, leaps ahead by ten minutes as in a
 * freeze: once, or with "always" at every reading. After another line it computes in `thawed`. */
#include "../answers/answer.h"

#include <link.h>
#include <sys/syscall.h>

static volatile long leaps;
static volatile int keeps_leaping;

static int leaping_clock(clockid_t clock, struct timespec *time) {
    long result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC_COARSE)
        time->tv_sec += 600 * (leaps += keeps_leaping);
    return (int)result;
}

/* The probes call no clock but libc's own, by a variable of theirs. Their variables come last. */
static int replace_clock(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "libproftop"))
        return 0;
    ElfW(Addr) start = 0, limit = 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type == PT_GNU_RELRO)
            start = object->dlpi_addr + part->p_vaddr + part->p_memsz;
        if (part->p_type == PT_LOAD)
            limit = object->dlpi_addr + part->p_vaddr + part->p_filesz;
    }
    for (void **word = (void **)start; word && word < (void **)limit; word++)
        if (*word == (void *)clock_gettime) {
            *word = (void *)leaping_clock;
            return 1;
        }
    return 0;
}

NAMED static void thawed(void) {
    COMPUTE(0.4);
}

int main(int argc, char **argv) {
    (void)argc;
    if (!dl_iterate_phdr(replace_clock, NULL))
        return 1;
    COMPUTE(0.05);
    getchar();
    COMPUTE(0.05);
    leaps = 1;
    keeps_leaping = has_argument(argv, "always");
    COMPUTE(0.1);
    /* The probes read it at each sample, of which a busy machine gives fewer, until they stop. */
    for (long seen = 0; keeps_leaping && leaps != seen && thread_cpu() < 8;) {
        seen = leaps;
        COMPUTE(0.5);
    }
    puts("leapt");
    fflush(stdout);
    getchar();
    thawed();
    return 0;
}
