"""The ways to run a program that the benchmarks compare."""

import os
import shutil
from dataclasses import dataclass, field
from typing import Optional
from pathlib import Path

from rig import HERE, Rig, Word

JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}
# With BPF events, perf rounds the time of a run up to a whole second.
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event"]


@dataclass
class Tool:
    name: str
    env: dict[str, str] = field(default_factory=dict)
    prefix: list[Word] = field(default_factory=list)
    has_probes: bool = False
    needs_jemalloc: bool = False
    counts_start_up: bool = False
    may_lose_its_child: bool = False  # It then fails at the very end, or leaves the child to us.
    compared_with: Optional["Tool"] = None

    def environment(self, rig: Rig) -> dict[str, str]:
        return {**os.environ, **(rig.preload() if self.has_probes else {}), **self.env}

    @property
    def base(self) -> "Tool":
        return self.compared_with or (Tool("jemalloc", JEMALLOC) if self.needs_jemalloc else PLAIN)


PLAIN = Tool("plain")
PLAIN_AGAIN = Tool("plain again")
PROFTOP = Tool("proftop", has_probes=True)


def peers() -> list[Tool]:
    tools = [
        Tool("gperftools CPU", {"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": "gperf.out"}),
        Tool("jemalloc prof, to jemalloc", {**JEMALLOC, "MALLOC_CONF": "prof:true"}, needs_jemalloc=True),
        Tool("perf --call-graph dwarf", prefix=[*PERF_RECORD, "-F", 99, "--call-graph", "dwarf", "-o", "perf.data"]),
        Tool("perf -e page-faults", prefix=[*PERF_RECORD, "-e", "page-faults", "-g", "-o", "faults.data"]),
        Tool("strace -f -T", prefix=["strace", "-f", "-T", "-o", "strace.out"]),
        Tool("heaptrack", prefix=["heaptrack", "-o", "heaptrack.out"]),
    ]
    if missing := [tool.name for tool in tools if tool.prefix and not shutil.which(str(tool.prefix[0]))]:
        print(f"\nnot installed, so left out: {', '.join(missing)}")
    return [tool for tool in tools if tool.name not in missing]


def forwarding_hooks(rig: Rig) -> Tool:
    library = rig.compile(HERE / "bare_hooks.c", "-shared", "-fPIC")
    return Tool("hooks that only forward", {"LD_PRELOAD": str(library)})


def empty_sampler(rig: Rig) -> Tool:
    library = rig.compile(HERE / "empty_sampler.c", "-shared", "-fPIC", "-fno-builtin")
    return Tool("a sampler that keeps nothing", {"LD_PRELOAD": str(library)})


def stack_copier(rig: Rig) -> Tool:
    return Tool("that sampler, copying stacks", {**empty_sampler(rig).env, "COPY_STACKS": "1"})


def probes_with_own_clock(rig: Rig, haste: int = 1) -> Path:
    """A copy of the library, which finds beside it a collector that runs on collector_clock.c."""
    folder = rig.scratch / f"haste-{haste}"
    library, collector, clock = folder / "probes/libproftop.so", folder / "core/proftop-collector", folder / "clock.so"
    if not folder.exists():
        library.parent.mkdir(parents=True)
        collector.parent.mkdir()
        rig.compile(HERE / "collector_clock.c", "-shared", "-fPIC", f"-DHASTE={haste}").rename(clock)
        shutil.copy(rig.build / "probes/libproftop.so", library)
        collector.write_text(f'#!/bin/sh\nLD_PRELOAD={clock} exec "{rig.build}/core/proftop-collector" "$@"\n')
        collector.chmod(0o755)
    return library
