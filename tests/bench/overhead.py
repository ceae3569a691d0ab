"""Plain, proftop and the peers in turn on the same work, as paired ratios."""

import ctypes
import os
import re
import shutil
import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Optional

from rig import HERE, Rig, Word, spread, verdict

SQL = """
create table t(id integer primary key, name text, n integer);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 1300000)
insert into t select x, hex(x * 2654435761 % 1000003), x * 7919 % 100003 from c;
create index by_name on t(name); create index by_n on t(n, name);
"""
JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Tool:
    name: str
    env: dict[str, str] = field(default_factory=dict)
    prefix: list[Word] = field(default_factory=list)
    against: str = "plain"
    is_peer: bool = True


@dataclass
class Cost:
    wall: float
    cpu: float


def measure(rig: Rig, tool: Tool, command: list[Word]) -> Cost:
    """The CPU time is that of every process, the collector too, which comes to us as an orphan."""
    env = {**os.environ, **(rig.preload() if tool.name.startswith("proftop") else {}), **tool.env}
    began = time.monotonic()
    words = [str(word) for word in [*tool.prefix, *command]]
    process = subprocess.Popen(words, env=env, cwd=rig.scratch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    if process.returncode:
        raise SystemExit(f"{words} failed under {tool.name}")
    with suppress(ChildProcessError):
        while True:
            usage = os.wait4(-1, 0)[2]
            cpu += usage.ru_utime + usage.ru_stime
    own_timing = re.search(r"^seconds (\S+)$", output, re.M)
    return Cost(float(own_timing[1]) if own_timing else wall, cpu)


def compare(rig: Rig, title: str, command: list[Word], tools: list[Tool], target: Optional[float], rounds: int) -> None:
    ratios: dict[str, list[Cost]] = {tool.name: [] for tool in tools}
    bases = {"plain": Tool("plain"), "jemalloc": Tool("jemalloc", JEMALLOC)}
    for turn in range(rounds):
        # The peers' effects are large, or beside the point, so a few rounds will do for them.
        order = [tool for tool in tools if not tool.is_peer or turn < 3]
        order += [bases[name] for name in sorted({tool.against for tool in order})]
        shift = turn % len(order)
        costs = {tool.name: measure(rig, tool, command) for tool in order[shift:] + order[:shift]}
        for tool in order:
            cost, base = costs[tool.name], costs.get(tool.against)
            if base and tool.name in ratios:
                ratios[tool.name].append(Cost(cost.wall / base.wall, cost.cpu / base.cpu))
    print(f"\n{title}: ratios to plain, median (middle half) of {rounds} rounds of {costs['plain'].wall:.2g} s")
    for name, pairs in ratios.items():
        print(f"  {name:<32} wall {spread([pair.wall for pair in pairs])}   CPU {spread([pair.cpu for pair in pairs])}")
    if target:
        verdict(f"proftop, {title}", statistics.median(pair.wall for pair in ratios["proftop"]), target, "x")


def share_in_probes(rig: Rig, command: list[Word]) -> None:
    """Where the effect is smaller than the noise, perf can still see the probes' own instructions."""
    if not shutil.which("perf"):
        return
    settings = [f"{name}={value}" for name, value in rig.preload().items()]
    rig.run("perf", "record", "-q", "-F", 5000, "-o", "share.data", "env", *settings, *command)
    table = rig.run("perf", "report", "-i", "share.data", "--stdio", "-q", "--sort", "dso")
    share = re.search(r"([\d.]+)% +libproftop", table)
    print(f"  by perf, {share[1] if share else 0}% of the samples are in the probes' own code")


def peers(rig: Rig) -> list[Tool]:
    tools = [
        Tool("gperftools CPU", {"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": "gperf.out"}),
        Tool("jemalloc prof, against jemalloc", {**JEMALLOC, "MALLOC_CONF": "prof:true"}, against="jemalloc"),
        Tool("perf --call-graph dwarf", prefix="perf record -q -F 99 --call-graph dwarf -o perf.data".split()),
        Tool("heaptrack", prefix=["heaptrack", "-o", "heaptrack.out"]),
    ]
    return [tool for tool in tools if not tool.prefix or shutil.which(str(tool.prefix[0]))]


def ours() -> list[Tool]:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    return [Tool("plain again", is_peer=False), Tool("proftop", is_peer=False)]


def bare_hooks(rig: Rig) -> Tool:
    library = rig.compile(HERE / "bare_hooks.c", "-shared", "-fPIC")
    return Tool("hooks that only forward", {"LD_PRELOAD": str(library)}, is_peer=False)


def arithmetic(rig: Rig) -> None:
    # The kernel's tick caps the rate, so this is the most that the effect can be magnified.
    magnified = Tool("proftop at 250 Hz", {"PROFTOP_HZ": "250"}, is_peer=False)
    tools = [*ours(), magnified, *peers(rig)]
    compare(rig, "arithmetic under 30 frames", [rig.workloads, "arithmetic", 1200], tools, 1.01, rig.rounds)


def sqlite(rig: Rig) -> None:
    compare(rig, "sqlite3 building a table", ["sqlite3", ":memory:", SQL], [*ours(), *peers(rig)], 1.03, rig.rounds)
    share_in_probes(rig, ["sqlite3", ":memory:", SQL])


def allocator(rig: Rig) -> None:
    """The loop times itself, so many short rounds can stand in for a few long ones, with less noise."""
    tools = [*ours(), bare_hooks(rig)]
    compare(rig, "only malloc and free", [rig.workloads, "allocate", 30], tools, 1.15, 5 * rig.rounds)
    compare(rig, "the same, shorter for the peers", [rig.workloads, "allocate", 10], peers(rig), None, 3)


def locks(rig: Rig) -> None:
    tools = [*ours(), bare_hooks(rig)]
    compare(rig, "only lock and unlock", [rig.workloads, "lock", 150], tools, 1.25, rig.rounds)
    compare(rig, "the same, never threaded", [rig.workloads, "lock-alone", 150], tools, 1.25, rig.rounds)


def commands(rig: Rig) -> None:
    for shell in "bash", "dash":
        script = "for _ in $(seq 2000); do /bin/true; done"
        compare(rig, f"2,000 commands from {shell}", [shell, "-c", script], ours(), 1.5, rig.rounds)


def start_up(rig: Rig) -> None:
    plain, watched = ours()
    extra = [measure(rig, watched, ["/bin/true"]).wall - measure(rig, plain, ["/bin/true"]).wall for _ in range(51)]
    print()
    verdict("start-up of the first process", 1000 * statistics.median(extra), 5, " ms")
