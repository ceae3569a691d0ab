/* What is newer than the oldest kernel headers that proftop builds with. Since Linux 5.1 a new
 * system call has the same number on every processor. */
#pragma once

#include <sys/syscall.h>

enum { REMAP_KEEPS_SOURCE = 4 };                           /* MREMAP_DONTUNMAP */
enum { OPTION_USER_DISPATCH = 59, USER_DISPATCH_OFF = 0 }; /* PR_SET_SYSCALL_USER_DISPATCH */

#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
