"""The hazard hosts: programs that a profiler must not harm, and how to build and run each.

Unharmed, a host prints "ok" and exits 0. Where the machine lacks a privilege that it needs, it
also says "not exercised: ..." on stderr.

    build   COMPILER -O2 -g -pthread -D_GNU_SOURCE SOURCE FLAGS -ldl -lm     (Go: go build SOURCE)
    run     WRAPPER LAUNCHER env LD_PRELOAD="PRELOAD_BEFORE libproftop.so PRELOAD" PROGRAM ARGS
"""

from dataclasses import dataclass, field
from typing import Optional


@dataclass(frozen=True)
class Hazard:
    name: str
    # Every source is relative to tests/hosts/.
    source: str
    # None goes by the extension: "cc", "c++" or "go".
    compiler: Optional[str] = None
    # Placed after the source. "{dir}" is the folder of the built program and its libraries.
    flags: list[str] = field(default_factory=list)
    # Sources built first, with -shared -fPIC, as {dir}/lib<stem>.so.
    libraries: list[str] = field(default_factory=list)
    library_flags: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)
    # Sonames to preload after libproftop.so, and before it.
    preload: list[str] = field(default_factory=list)
    preload_before: list[str] = field(default_factory=list)
    # A command prefix that runs without the preload.
    wrapper: list[str] = field(default_factory=list)
    # The source of one more such prefix, built as {dir}/<stem>.
    launcher: Optional[str] = None
    env: dict[str, str] = field(default_factory=dict)
    # False where the host makes CPU sampling from inside it impossible.
    sampled: bool = True


RUNPATH = ["-Wl,--enable-new-dtags,-rpath,{dir}"]

# The allocator must stay linked though the program names none of its own symbols.
KEEP_LINKED = "-Wl,--no-as-needed"

# Runs a command as PID 1, with the first argument as more options for unshare. Where namespaces
# are forbidden it runs the command as it is, and the host says so.
AS_INIT = """
unshare="unshare --user --map-root-user --pid --fork --kill-child $1"
shift
$unshare true 2>/dev/null && exec $unshare "$@"
exec "$@"
"""

HAZARDS = [
    # Waits
    Hazard("ignored_signals_wake_sleepers", "hazards/ignored_signals_wake_sleepers.c"),
    Hazard("default_sigurg_during_waits", "hazards/default_sigurg_during_waits.c"),
    Hazard("ignored_signals_during_waits", "hazards/ignored_signals_during_waits.c"),
    Hazard("stop_and_continue_during_waits", "hazards/stop_and_continue_during_waits.c"),
    Hazard("unmasked_waits_inside_handler", "hazards/unmasked_waits_inside_handler.c"),
    Hazard("api_calls_while_profile_output_stalls", "hazards/api_calls_while_profile_output_stalls.c"),
    Hazard("waits_for_work", "hazards/waits_for_work.c"),
    Hazard("waits_for_work_fortified", "hazards/waits_for_work.c", flags=["-D_FORTIFY_SOURCE=2"]),
    Hazard("waits_for_work_without_tsc", "hazards/waits_for_work.c", args=["tsc"]),
    Hazard("waits_for_work_under_seccomp", "hazards/waits_for_work.c", args=["seccomp"]),
    # Descriptors
    Hazard("descriptor_calls", "hazards/descriptor_calls.c"),
    Hazard("descriptor_calls_fortified", "hazards/descriptor_calls.c",
           flags=["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]),
    # Allocators
    Hazard("malloc_entry_points_storm", "hazards/malloc_entry_points_storm.c"),
    Hazard("malloc_in_executable", "hazards/malloc_in_executable.c"),
    Hazard(
        "frees_what_dlsym_allocated",
        "hazards/frees_what_dlsym_allocated.c",
        flags=["-L{dir}", "-lallocating_dlsym", *RUNPATH],
        libraries=["hazards/allocating_dlsym.c"],
        # Beside a library with only this kind of table, the probes look functions up by dlsym.
        library_flags=["-Wl,--hash-style=sysv", "-ldl"],
    ),
    Hazard(
        "jemalloc_function_pointers",
        "hazards/allocator_function_pointers.c",
        flags=["-fno-pie", "-no-pie", "-ljemalloc"],
    ),
    Hazard(
        "mimalloc_function_pointers",
        "hazards/allocator_function_pointers.c",
        flags=["-fno-pie", "-no-pie", "-DMIMALLOC", "-lmimalloc"],
    ),
    Hazard(
        "jemalloc_linked",
        "hazards/own_allocator.cc",
        flags=[KEEP_LINKED, "-ljemalloc"],
        args=["jemalloc"],
    ),
    Hazard(
        "jemalloc_preloaded",
        "hazards/own_allocator.cc",
        args=["jemalloc"],
        preload=["libjemalloc.so.2"],
    ),
    Hazard(
        "jemalloc_preloaded_first",
        "hazards/own_allocator.cc",
        args=["jemalloc"],
        preload_before=["libjemalloc.so.2"],
    ),
    Hazard(
        "tcmalloc_linked",
        "hazards/own_allocator.cc",
        flags=[KEEP_LINKED, "-ltcmalloc"],
        args=["tcmalloc"],
    ),
    Hazard(
        "tcmalloc_preloaded",
        "hazards/own_allocator.cc",
        args=["tcmalloc"],
        preload=["libtcmalloc.so.4"],
    ),
    Hazard(
        "tcmalloc_preloaded_first",
        "hazards/own_allocator.cc",
        args=["tcmalloc"],
        preload_before=["libtcmalloc.so.4"],
    ),
    Hazard("asan_gcc", "hazards/address_sanitizer.c", flags=["-fsanitize=address"]),
    Hazard(
        "asan_clang",
        "hazards/address_sanitizer.c",
        compiler="clang",
        flags=["-fsanitize=address"],
    ),
    Hazard(
        "tsan_clang",
        "hazards/resets_all_signal_handlers.c",
        compiler="clang",
        flags=["-fsanitize=thread"],
        env={"TSAN_OPTIONS": "symbolize=0"},
    ),
    # The loader and unwinding
    Hazard("cxx_exception_storm", "hazards/cxx_exception_storm.cc"),
    Hazard("dl_iterate_phdr_storm", "hazards/dl_iterate_phdr_storm.c"),
    Hazard("dlopen_dlclose_storm", "hazards/dlopen_dlclose_storm.c"),
    Hazard(
        "plugin_by_runpath",
        "hazards/plugin_by_runpath.c",
        flags=RUNPATH,
        libraries=["hazards/runpath_plugin.c"],
    ),
    Hazard(
        "c_with_cxx_plugin",
        "hazards/c_with_cxx_plugin.c",
        flags=RUNPATH,
        libraries=["hazards/cxx_plugin.cc"],
    ),
    Hazard(
        "mocked_libc",
        "hazards/mocked_libc.c",
        flags=["-L{dir}", KEEP_LINKED, "-lmocks", *RUNPATH],
        libraries=["hazards/mocks.c"],
    ),
    Hazard(
        "sockets_not_copied",
        "hazards/sockets_not_copied.c",
        launcher="hazards/forbids_copies.c",
    ),
    # Signals
    Hazard("fork_in_handler", "hazards/fork_in_handler.c"),
    Hazard("fork_in_handler_without_handlers", "hazards/fork_in_handler.c", args=["_Fork"]),
    Hazard("blocking_calls_between_cpu_bursts", "hazards/blocking_calls_between_cpu_bursts.c"),
    Hazard("errno_preserved", "hazards/errno_preserved.c"),
    Hazard("own_sigprof_timer", "hazards/own_sigprof_timer.c"),
    Hazard("resets_all_signal_handlers", "hazards/resets_all_signal_handlers.c"),
    Hazard("sigwait_and_signalfd", "hazards/sigwait_and_signalfd.c"),
    Hazard("sigurg_between_threads", "hazards/sigurg_between_threads.c"),
    Hazard("sigurg_handlers_and_masks", "hazards/sigurg_handlers_and_masks.c"),
    Hazard("sigurg_out_of_band", "hazards/sigurg_out_of_band.c"),
    Hazard("go_async_preemption", "hazards/go_async_preemption.go"),
    Hazard("alignment_checks", "hazards/alignment_checks.c"),
    Hazard("handler_behind_the_hooks", "hazards/ignored_signals_during_waits.c", args=["profil"]),
    Hazard("uses_every_signal", "hazards/uses_every_signal.c"),
    # Stacks
    Hazard("deep_recursion", "hazards/deep_recursion.c"),
    Hazard("small_stacks_nearly_full", "hazards/small_stacks_nearly_full.c"),
    Hazard("ucontext_fibers", "hazards/ucontext_fibers.c"),
    Hazard("fibers_inside_thread_stack", "hazards/fibers_inside_thread_stack.c"),
    Hazard("signal_stack_full", "hazards/own_signal_stacks.c", args=["full"]),
    Hazard("signal_stack_minimal", "hazards/own_signal_stacks.c", args=["minimal"]),
    Hazard("signal_stack_overflow", "hazards/own_signal_stacks.c", args=["overflow"]),
    Hazard("main_stack_overflow_caught", "hazards/main_stack_overflow_caught.c"),
    Hazard("guard_page_from_other_thread", "hazards/guard_page_from_other_thread.c"),
    Hazard("threads_share_one_altstack", "hazards/threads_share_one_altstack.c"),
    Hazard("longjmp_out_of_altstack_handler", "hazards/longjmp_out_of_altstack_handler.c"),
    Hazard("nested_altstack_handlers", "hazards/nested_altstack_handlers.c"),
    Hazard("nested_handlers_without_altstack", "hazards/nested_altstack_handlers.c", args=["none"]),
    Hazard(
        "altstack_freed_and_reused",
        "hazards/altstack_freed_and_reused.c",
        flags=["-D_FORTIFY_SOURCE=2"],
    ),
    # Threads and locks
    Hazard("cancel_in_cond_wait", "hazards/cancel_in_cond_wait.c"),
    Hazard("cancel_in_stdio_read", "hazards/cancel_in_stdio_read.c"),
    Hazard("cancel_pending_in_hooks", "hazards/cancel_pending_in_hooks.c"),
    Hazard("exit_while_threads_run", "hazards/exit_while_threads_run.c"),
    Hazard("main_thread_pthread_exit", "hazards/main_thread_pthread_exit.c"),
    Hazard("mutex_return_codes", "hazards/mutex_return_codes.c"),
    Hazard("locks_made_and_freed", "hazards/locks_made_and_freed.c"),
    Hazard("parked_threads_2000", "hazards/parked_threads_2000.c"),
    Hazard(
        "threads_before_start",
        "hazards/threads_before_start.c",
        flags=["-L{dir}", "-learly_threads", *RUNPATH],
        libraries=["hazards/early_threads.c"],
    ),
    Hazard("threads_by_clone", "hazards/threads_without_pthread_create.c", args=["clone"]),
    Hazard("threads_by_c11", "hazards/threads_without_pthread_create.c", args=["c11"]),
    Hazard("threads_by_timer", "hazards/threads_without_pthread_create.c", args=["timer"]),
    # Processes
    Hazard("fork_from_threads", "hazards/fork_from_threads.c"),
    Hazard("fork_large_heap", "hazards/fork_large_heap.c"),
    Hazard("fork_without_handlers", "hazards/fork_without_handlers.c"),
    Hazard("vfork_spawn_system", "hazards/vfork_spawn_system.c"),
    Hazard("wait_sees_only_own_children", "hazards/wait_sees_only_own_children.c"),
    Hazard("exec_loop", "hazards/exec_loop.c"),
    Hazard("exec_loop_from_thread", "hazards/exec_loop.c", args=["thread"]),
    Hazard(
        "pid_1",
        "hazards/reaps_orphans.c",
        args=["init"],
        wrapper=["sh", "-c", AS_INIT, "sh", ""],
    ),
    Hazard(
        "pid_1_with_own_proc",
        "hazards/reaps_orphans.c",
        args=["init"],
        wrapper=["sh", "-c", AS_INIT, "sh", "--mount-proc"],
    ),
    Hazard(
        "subreaper_before_start",
        "hazards/reaps_orphans.c",
        args=["subreaper"],
        launcher="hazards/subreaper_launcher.c",
    ),
    Hazard("subreaper_after_start", "hazards/reaps_orphans.c"),
    # Descriptors
    Hazard("daemon_reuses_fds", "hazards/daemon_reuses_fds.c"),
    Hazard("low_fd_limit", "hazards/low_fd_limit.c"),
    Hazard("stdout_close_gives_eof", "hazards/stdout_close_gives_eof.c"),
    # Limits and confinement
    Hazard("drop_privileges_chroot", "hazards/drop_privileges_chroot.c"),
    Hazard("unshare_user_namespace", "hazards/unshare_user_namespace.c"),
    Hazard("forbids_reading_tsc", "hazards/forbids_reading_tsc.c"),
    Hazard("syscall_user_dispatch", "hazards/syscall_user_dispatch.c"),
    Hazard("no_file_size", "hazards/tight_limits.c", args=["file-size"]),
    Hazard("little_address_space", "hazards/tight_limits.c", args=["address-space"]),
    Hazard("mlockall", "hazards/tight_limits.c", args=["mlockall"]),
    Hazard(
        "seccomp_allow_prctl",
        "hazards/seccomp_after_start.c",
        args=["allow", "prctl"],
        sampled=False,
    ),
    Hazard(
        "seccomp_allow_syscall",
        "hazards/seccomp_after_start.c",
        args=["allow", "syscall"],
        sampled=False,
    ),
    Hazard("seccomp_deny_prctl", "hazards/seccomp_after_start.c", args=["deny", "prctl"]),
    Hazard("seccomp_deny_syscall", "hazards/seccomp_after_start.c", args=["deny", "syscall"]),
    Hazard("seccomp_harmless_prctl", "hazards/seccomp_after_start.c", args=["harmless", "prctl"]),
    Hazard(
        "seccomp_harmless_syscall",
        "hazards/seccomp_after_start.c",
        args=["harmless", "syscall"],
    ),
    Hazard(
        "seccomp_strict_prctl",
        "hazards/seccomp_after_start.c",
        args=["strict", "prctl"],
        sampled=False,
    ),
    Hazard(
        "seccomp_strict_syscall",
        "hazards/seccomp_after_start.c",
        args=["strict", "syscall"],
        sampled=False,
    ),
]
