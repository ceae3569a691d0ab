"""After a line of input, does one thing for each profile, prints "ready", and goes on leaking."""

import os
import threading
import time

kept = []
ledger = threading.Lock()


class Cache:
    def remember(self):
        kept.append(bytes(400_000))  # LEAK


def hoard_small_objects():
    kept.append([(number, number) for number in range(60_000)])


def open_file():
    return os.open(os.devnull, os.O_RDONLY)


def open_logs():
    for _ in range(100):
        open_file()


def open_locks():
    for _ in range(50):
        open_file()


def nap():
    time.sleep(999)  # NAP


def doze():
    threading.Event().wait()


def wait_for_ledger():
    ledger.acquire(timeout=0.05)


def start_sleepers():
    for sleeper in nap, doze:
        threading.Thread(target=sleeper, daemon=True).start()


def main():
    input()
    hoard_small_objects()
    open_logs()
    open_locks()
    with ledger:
        wait_for_ledger()
    start_sleepers()
    print("ready", flush=True)
    while True:
        Cache().remember()
        time.sleep(0.02)


main()
