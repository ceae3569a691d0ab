"""Decodes as much of a pprof file as a scraper goes by."""

import gzip
from collections import defaultdict
from typing import Any, Iterator


def _number(stream: Iterator[int], byte: int) -> int:
    return byte if byte < 128 else byte - 128 + (_number(stream, next(stream)) << 7)


def _fields(message: bytes) -> dict[int, list[Any]]:
    found = defaultdict(list)
    stream = iter(message)
    for byte in stream:
        key = _number(stream, byte)
        item = _number(stream, next(stream))
        found[key >> 3].append(bytes(next(stream) for _ in range(item)) if key & 7 == 2 else item)
    return found


def _numbers(parts: list[Any]) -> Iterator[int]:
    for part in parts:
        if isinstance(part, int):
            yield part
        else:
            stream = iter(part)
            yield from (_number(stream, byte) for byte in stream)


class PprofFile:
    def __init__(self, contents: bytes) -> None:
        fields = _fields(gzip.decompress(contents))
        strings = [string.decode() for string in fields[6]]
        samples = [_fields(sample) for sample in fields[2]]
        self.time, self.duration, self.period = (sum(fields[number]) for number in (9, 10, 12))
        self.comments = [strings[index] for index in _numbers(fields[13])]
        self.totals = [sum(column) for column in zip(*(_numbers(each[2]) for each in samples))]
        self.label_keys = {strings[_fields(label)[1][0]] for each in samples for label in each[3]}
        self._fields, self._strings, self._samples = fields, strings, samples

    def stacks(self) -> list[list[tuple[str, str, int]]]:
        """Each sample's functions with their files and lines, root first."""
        functions = {
            sum(each[1]): (self._strings[sum(each[2])], self._strings[sum(each[4])])
            for each in map(_fields, self._fields[5])
        }
        places = {
            sum(each[1]): [(*functions[sum(at[1])], sum(at[2])) for at in map(_fields, each[4])]
            for each in map(_fields, self._fields[4])
        }
        return [
            [place for location in _numbers(each[1]) for place in places[location]][::-1]
            for each in self._samples
        ]
