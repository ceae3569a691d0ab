"""Plain, proftop and the peers on the same work, as paired ratios.

In turn, a pair gives wall time, but on a shared machine the speed drifts between its two runs by more
than most effects. Side by side on one core, the two share every drift, and their CPU times are compared.
"""

import ctypes
import os
import re
import shutil
import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Optional

from figures import spread, verdict, verdict_of_ratios
from rig import CORES, Rig, Word, on_core
from tools import PLAIN, PLAIN_AGAIN, PROFTOP, Tool, empty_sampler, forwarding_hooks, peers

SQL = """
create table t(id integer primary key, name text, n integer);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 1300000)
insert into t select x, hex(x * 2654435761 % 1000003), x * 7919 % 100003 from c;
create index by_name on t(name); create index by_n on t(n, name);
"""
PR_SET_CHILD_SUBREAPER = 36
SWITCHED_OFF = Tool("the library, loaded but off", {"PROFTOP_JOIN": "-"}, has_probes=True)


@dataclass
class Cost:
    """`own` is the CPU time of the command, and `all` adds that of the collector."""

    wall: float
    own: float
    all: float
    is_self_timed: bool = False

    def __truediv__(self, base: "Cost") -> "Cost":
        return Cost(self.wall / base.wall, self.own / base.own, self.all / base.all)


def cpu_of_orphans() -> float:
    seconds = 0.0
    with suppress(ChildProcessError):
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    return seconds


def measure(rig: Rig, tools: list[Tool], command: list[Word]) -> list[Cost]:
    """Runs the command under each tool at once. The collector comes to us as an orphan."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    began, costs = time.monotonic(), []
    processes = [
        subprocess.Popen(
            [str(word) for word in [*tool.prefix, *command]],
            env=tool.environment(rig), cwd=rig.scratch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
        )
        for tool in tools
    ]
    for tool, process in zip(tools, processes):
        assert process.stdout
        own_timing = re.search(r"^seconds (\S+)$", process.stdout.read(), re.M)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode and not tool.may_lose_its_child:
            raise SystemExit(f"{command[0]} failed under {tool.name}")
        cpu = usage.ru_utime + usage.ru_stime
        costs.append(Cost(float(own_timing[1]) if own_timing else time.monotonic() - began, cpu, cpu, bool(own_timing)))
    orphans = cpu_of_orphans()
    for tool, cost in zip(tools, costs):
        cost.all += orphans if tool.has_probes or tool.may_lose_its_child else 0
    return costs


FIXED_COSTS: dict[str, Cost] = {}


def without_start_up(rig: Rig, tool: Tool, cost: Cost) -> Cost:
    """perf and heaptrack take so long to start and end that it would decide a run of seconds."""
    if not tool.prefix or tool.counts_start_up:
        return cost
    if tool.name not in FIXED_COSTS:
        FIXED_COSTS[tool.name] = sorted((measure(rig, [tool], ["/bin/true"])[0] for _ in range(5)), key=lambda each: each.all)[2]
    fixed = FIXED_COSTS[tool.name]
    return Cost(cost.wall - (0 if cost.is_self_timed else fixed.wall), cost.own - fixed.own, cost.all - fixed.all)


def in_turn(rig: Rig, tool: Tool, command: list[Word], step: int) -> Cost:
    ours, base = [measure(rig, [each], command)[0] for each in [tool, tool.base][::step]][::step]
    return without_start_up(rig, tool, ours) / base


def side_by_side(rig: Rig, tool: Tool, command: list[Word], step: int) -> Cost:
    with on_core(CORES[-1]):
        ours, base = measure(rig, [tool, tool.base][::step], command)[::step]
    return without_start_up(rig, tool, ours) / base


def compare(rig: Rig, title: str, command: list[Word], tools: list[Tool], target: Optional[float] = None) -> None:
    print(f"\n{title}, {measure(rig, [PLAIN], command)[0].wall:.2g} s: ratios to plain, median (95% interval)")
    print(f"  {'':<32}{'wall, in turn':<24}{'own CPU, side by side':<24}all CPU, side by side", flush=True)
    for tool in tools:
        # Only proftop's figure is held to a target, so it gets most of the time.
        steps = [1, -1] * 2 * rig.rounds
        turns = [in_turn(rig, tool, command, step).wall for step in steps[: rig.rounds if tool is PROFTOP else 3]]
        pairs = [side_by_side(rig, tool, command, step) for step in steps[: (3 if tool is PROFTOP else 1) * rig.rounds]]
        own = "" if tool.prefix else spread([pair.own for pair in pairs])
        print(f"  {tool.name:<32}{spread(turns):<24}{own:<24}{spread([pair.all for pair in pairs])}", flush=True)
        if tool is PROFTOP and target:
            verdict_of_ratios("  its own CPU", [pair.own for pair in pairs], target)
            verdict_of_ratios("  with the collector's", [pair.all for pair in pairs], target)


def ten_times_as_long(rig: Rig, command: list[Word]) -> None:
    """Much of a short run's cost comes once, such as reading symbols."""
    pairs = [side_by_side(rig, PROFTOP, command, (-1) ** turn) for turn in range((rig.rounds + 1) // 2)]
    own, whole = spread([pair.own for pair in pairs]), spread([pair.all for pair in pairs])
    print(f"  {'proftop, ten times as long':<56}{own:<24}{whole}", flush=True)


def share_in_probes(rig: Rig, command: list[Word]) -> None:
    """A check by another method: perf sees the probes' own instructions."""
    if not shutil.which("perf"):
        return
    settings = [f"{name}={value}" for name, value in rig.preload().items()]
    rig.run("perf", "record", "-q", "-F", 5000, "-o", "share.data", "env", *settings, *command)
    cpu_of_orphans()
    table = rig.run("perf", "report", "-i", "share.data", "--stdio", "-q", "--sort", "dso")
    share = re.search(r"([\d.]+)% +libproftop", table)
    print(f"  by perf, {share[1] if share else 0}% of the samples are in the probes' own code")


def arithmetic(rig: Rig) -> None:
    compare(rig, "arithmetic under 30 frames", [rig.workloads, "arithmetic", 1200], [PLAIN_AGAIN, PROFTOP, *peers()], 1.007)
    ten_times_as_long(rig, [rig.workloads, "arithmetic", 12000])


def sqlite(rig: Rig) -> None:
    command: list[Word] = ["sqlite3", ":memory:", SQL]
    compare(rig, "sqlite3 building a table", command, [PLAIN_AGAIN, PROFTOP, empty_sampler(rig), *peers()], 1.02)
    share_in_probes(rig, command)


def allocator(rig: Rig) -> None:
    tools = [PLAIN_AGAIN, PROFTOP, forwarding_hooks(rig), empty_sampler(rig), *peers()]
    slow = [tool for tool in tools if tool.name == "heaptrack"]
    compare(rig, "only malloc and free", [rig.workloads, "allocate", 130], [tool for tool in tools if tool not in slow], 1.09)
    compare(rig, "the same, shorter", [rig.workloads, "allocate", 8], slow)


def locks(rig: Rig) -> None:
    tools = [PLAIN_AGAIN, PROFTOP, forwarding_hooks(rig), empty_sampler(rig), *peers()]
    compare(rig, "only lock and unlock", [rig.workloads, "lock", 110], tools, 1.10)
    compare(rig, "the same, never threaded", [rig.workloads, "lock-alone", 110], [PROFTOP], 1.10)


def commands(rig: Rig) -> None:
    print("\n2,000 commands: ratios to plain in turn, median (95% interval)")
    for shell in "bash", "dash":
        command: list[Word] = [shell, "-c", "for _ in $(seq 2000); do /bin/true; done"]
        pairs = [in_turn(rig, PROFTOP, command, (-1) ** turn) for turn in range(rig.rounds)]
        print(f"  from {shell}: wall {spread([pair.wall for pair in pairs])}   all CPU {spread([pair.all for pair in pairs])}")
        verdict_of_ratios("  wall", [pair.wall for pair in pairs], 1.25)
        for tool in forwarding_hooks(rig), SWITCHED_OFF:
            walls = [in_turn(rig, tool, command, (-1) ** turn).wall for turn in range(rig.rounds)]
            print(f"    {tool.name}: wall {spread(walls)}")


def start_up(rig: Rig) -> None:
    def wall(tool: Tool) -> float:
        return measure(rig, [tool], ["/bin/true"])[0].wall

    print()
    verdict("start-up of the first process", 1000 * statistics.median(wall(PROFTOP) - wall(PLAIN) for _ in range(51)), 5, " ms")
