"""After a line of input, spends its CPU time in three ways, and prints the microseconds of each."""

import json
import sys
import time
import zlib

DATA = bytes(range(256)) * 400


class Parser:
    def parse(self):
        return sum([len(str(number)) for number in range(2000)])


def compress():
    return zlib.compress(DATA)


def weigh(number):
    return number * 7919 % 1009


def sort_by_key():
    return sorted(range(3000), key=weigh)


def repeat(work, seconds):
    began = time.thread_time()
    while time.thread_time() < began + seconds:
        work()
    return time.thread_time() - began


def main():
    input()
    spent = {}
    stretch = int(sys.argv[1]) if sys.argv[1:] else 1
    for work, seconds in (Parser().parse, 0.9), (compress, 0.54), (sort_by_key, 0.36):
        spent[work.__qualname__] = 1e6 * repeat(work, seconds * stretch)
    print(json.dumps(spent))


main()
