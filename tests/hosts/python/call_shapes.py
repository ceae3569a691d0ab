"""After a line of input, makes calls of every shape as fast as it can, for a second of CPU time.

It also compiles code, runs it and frees it, so that the next takes its addresses. Generation N has
the file gen_N.py, and the functions outer_N and inner_N, which start at line N % 50 + 1.
"""

import time

SOURCE = """def outer_{0}(): return inner_{0}()
def inner_{0}(): return sum(range(1000))
"""


def generate(number):
    names = {}
    exec(compile("\n" * (number % 50) + SOURCE.format(number), f"gen_{number}.py", "exec"), names)
    for _ in range(4):
        names[f"outer_{number}"]()
    names.clear()


def key_a(number):
    return number


def key_b(number):
    return -number


def call_back_a():
    sorted(range(20), key=key_a)


def call_back_b():
    max(range(20), key=key_b)


def produce():
    yield from range(10)


def relay():
    yield from produce()


def consume():
    sum(relay())


class Pause:
    def __await__(self):
        yield


async def fetch():
    await Pause()


async def serve():
    await fetch()


def drive():
    coroutine = serve()
    try:
        while True:
            coroutine.send(None)
    except StopIteration:
        pass


class Größe:
    def __init__(self):
        self.value = 1

    @property
    def 值(self):
        return self.value


def construct():
    return Größe().值


def throw():
    raise ValueError


def catch():
    try:
        throw()
    except ValueError:
        pass


def recurse(depth):
    return depth and recurse(depth - 1)


def main():
    input()
    end, number = time.thread_time() + 1, 0
    while time.thread_time() < end:
        number += 1
        generate(number)
        recurse(400)  # Across the end of a chunk of frames.
        for _ in range(20):
            call_back_a()
            consume()
            construct()
            call_back_b()
            drive()
            catch()


main()
