"""Threads whose names are kept in each of the ways that an object has for its attributes.

Prints their names by thread id, as JSON. After a line of input it renames two, and prints again.
"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

never = threading.Event()


class WithSlots(threading.Thread):
    __slots__ = ("extra",)


class WithManyAttributes(threading.Thread):
    def __init__(self, **options):
        for number in range(100):
            setattr(self, f"attribute_{number}", number)
        super().__init__(**options)


def start(kind=threading.Thread, **options):
    thread = kind(target=never.wait, daemon=True, **options)
    thread.start()
    return thread


def tell():
    print(json.dumps({each.native_id: each.name for each in threading.enumerate()}), flush=True)


plain = start(name="longer than the kernel's fifteen bytes")
start(name="größe-線程-🐍")
start(WithSlots, name="with slots")
start(WithManyAttributes, name="with many attributes")
vars(start(name="with a dict"))
start()
start(name="Thread-4711 (handle)")
pool = ThreadPoolExecutor(thread_name_prefix="resizing-images")
pool.submit(int).result()
tell()
sys.stdin.readline()
plain.name = "renamed"
threading.main_thread().name = "the first"
tell()
sys.stdin.read()
