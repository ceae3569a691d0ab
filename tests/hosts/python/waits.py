"""A thread in each of Python's own kinds of wait. They are all made of semaphores."""

import queue
import sys
import threading

rates_lock, ledger_lock = threading.Lock(), threading.RLock()


def quote():
    with rates_lock:
        pass


def post():
    with ledger_lock:
        pass


def start(name, function):
    thread = threading.Thread(target=function, name=name, daemon=True)
    thread.start()
    return thread


rates_lock.acquire()
ledger_lock.acquire()
start("lock", quote)
start("reentrant lock", post)
start("queue", queue.Queue().get)
start("simple queue", queue.SimpleQueue().get)
start("join", start("event", threading.Event().wait).join)
print("ready", flush=True)
sys.stdin.read()
