/* processor.h on arm64. */
#pragma once

#include <stdint.h>
#include <unistd.h>

enum { RING_REGISTERS = 33, ADDRESS_BITS = 48, MAX_PAGE_BYTES = 65536 };

/* 4, 16 or 64 KiB, as the kernel was built. */
#define PAGE_BYTES ((uint32_t)getpagesize())

typedef uint64_t register_set;

#define HAS_LEGACY_CALLS 0
#define LEGACY_CALL(name) ABSENT_##name

enum {
    ABSENT_access = 0x7f000000,
    ABSENT_chmod,
    ABSENT_chown,
    ABSENT_creat,
    ABSENT_dup2,
    ABSENT_epoll_wait,
    ABSENT_link,
    ABSENT_lstat,
    ABSENT_mkdir,
    ABSENT_open,
    ABSENT_pause,
    ABSENT_poll,
    ABSENT_readlink,
    ABSENT_rename,
    ABSENT_rmdir,
    ABSENT_select,
    ABSENT_stat,
    ABSENT_unlink,
    ABSENT_vfork,
};

/* The instruction is xpaclri, which does nothing where addresses are not signed. Which bits hold
 * the signature is the same for every process of a machine. */
static inline uint64_t cpu_strip_signature(uint64_t address) {
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}
