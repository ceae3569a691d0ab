"""After a line of input, does what makes frames unsafe to read, and prints "ok"."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import zlib


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(50):
            bytes(100_000)


def recurse(depth):
    return recurse(depth - 1) if depth else burn(0.1)


def work_in_child():
    burn(0.1)
    os._exit(0)


def fork_from_thread():
    if not (pid := os.fork()):
        work_in_child()
    assert os.waitpid(pid, 0)[1] == 0
    subprocess.run(["true"], check=True)


def call_from_native_threads():
    """Each call makes a thread state, and frees it."""
    libc = ctypes.CDLL(None)
    routine = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: burn(0.002))
    thread = ctypes.c_ulong()
    for _ in range(30):
        assert libc.pthread_create(ctypes.byref(thread), None, routine, None) == 0
        assert libc.pthread_join(thread, None) == 0


def run_under_signals():
    # With a repeating timer, a slow machine would never get out of the handler.
    def handle(*_):
        open(os.devnull).close()
        signal.setitimer(signal.ITIMER_REAL, 0.002)

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.002)
    burn(0.1)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0)


def run_traced():
    sys.setprofile(lambda *_: None)
    burn(0.05)
    sys.setprofile(None)


def outlive_interpreter():
    """It runs without the GIL while its state is freed."""
    zlib.compress(os.urandom(8 << 20))


def main():
    input()
    sys.setrecursionlimit(10_000)
    recurse(5000)
    call_from_native_threads()
    run_under_signals()
    run_traced()
    forker = threading.Thread(target=fork_from_thread)
    forker.start()
    forker.join()
    threading.Thread(target=outlive_interpreter, daemon=True).start()
    burn(0.02)
    print("ok")


main()
