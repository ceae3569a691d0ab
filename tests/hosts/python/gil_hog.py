"""One thread computes in Python, and three that mostly sleep have to wait for the GIL.

With "stuck", the hog instead keeps the GIL through one call, until its input ends.
"""

import ctypes
import sys
import threading
import time

done = False
rounds = []


def hog():
    total = 0
    while not done:
        total += 1


def hog_in_one_call():
    libc = ctypes.PyDLL("libc.so.6")
    line = b"ready %d\n" % threading.get_native_id()
    libc.write(1, line, len(line))
    libc.read(0, ctypes.create_string_buffer(1), 1)


def serve():
    while not done:
        time.sleep(0.001)
        rounds.append(1)


def start(function, name):
    thread = threading.Thread(target=function, name=name)
    thread.start()
    return thread


threads = [start(serve, f"server {number}") for number in range(3)]
if sys.argv[1:] == ["stuck"]:
    sys.stdin.buffer.raw.read(1)
    start(hog_in_one_call, "the hog").join()
else:
    threads.append(start(hog, "the hog"))
    print("ready", flush=True)
    sys.stdin.read()
done = True
for thread in threads:
    thread.join()
