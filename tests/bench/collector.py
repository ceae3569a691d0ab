"""What the collector costs beside different hosts, and how soon the first answers come."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import ExitStack

from figures import verdict
from rig import Host, Rig, cpu_seconds, status_kib, wait_for

SETTLE_SECONDS = 18  # Past the first merging of history, and until looks have thinned out.
MEASURE_SECONDS = 10


def percent_of_a_core(pids: list[int]) -> list[float]:
    before, began = [cpu_seconds(pid) for pid in pids], time.monotonic()
    time.sleep(MEASURE_SECONDS)
    return [100 * (cpu_seconds(pid) - old) / (time.monotonic() - began) for pid, old in zip(pids, before)]


def quiet_hosts(rig: Rig) -> None:
    """These hardly compete for the cores, so they are measured side by side."""
    cases = [
        ("beside one busy thread", "busy", 1, 0.6),
        ("beside an idle host", "parked", 0, 0.1),
        ("beside 1,000 parked threads", "parked", 1000, 0.4),
        ("beside 10,000 parked threads", "parked", 10000, 2),
    ]
    with ExitStack() as stack:
        hosts = [stack.enter_context(rig.standing_by(name, amount)) for _, name, amount, _ in cases]
        plain = [stack.enter_context(rig.standing_by("parked", amount, watched=False)) for amount in (0, 1000)]
        time.sleep(SETTLE_SECONDS)
        shares = percent_of_a_core([host.collector() for host in hosts])
        print("\nThe collector's CPU, with no viewer")
        for (title, _, _, target), share in zip(cases, shares):
            verdict(title, share, target, "%")
        extra = [status_kib(a.process.pid, "VmRSS") - status_kib(b.process.pid, "VmRSS") for a, b in zip(hosts[1:], plain)]
        verdict("host's resident memory for each thread", (extra[1] - extra[0]) / 1000, 8, " KiB")


def watched_busy_thread(rig: Rig) -> None:
    with rig.standing_by("busy", 1) as host:
        viewer = host.start_viewer()
        time.sleep(3)
        verdict("beside one busy thread, with a viewer", percent_of_a_core([host.collector()])[0], 1, "%")
    viewer.wait()


def extra_mib(host: Host, plain: Host) -> float:
    return (status_kib(host.process.pid, "VmRSS") - status_kib(plain.process.pid, "VmRSS")) / 1024


def storms(rig: Rig) -> None:
    for title, name, threads in ("allocation", "allocation-storm", 2), ("lock", "lock-storm", 8):
        with rig.standing_by(name, threads) as host, rig.standing_by("parked", threads, watched=False) as plain:
            time.sleep(2)
            verdict(f"under the worst {title} storm", percent_of_a_core([host.collector()])[0], 5, "%")
            verdict("  host's resident memory", extra_mib(host, plain), 8, " MiB")
            os.kill(host.collector(), signal.SIGSTOP)
            time.sleep(3)
            os.kill(host.collector(), signal.SIGCONT)
            verdict("  once a stopped collector has let the ring fill", extra_mib(host, plain), 8, " MiB")


def unwinding(rig: Rig) -> None:
    program = rig.make("unwinding")
    print()
    verdict("unwinding with warm caches, a frame", min(float(rig.run(program)) for _ in range(3)), 50, " ns")


def first_screen(rig: Rig) -> None:
    tmux = ["tmux", "-S", rig.scratch / "tmux"]
    rig.run(*tmux, "new-session", "-d", "sleep 60")
    began = time.monotonic()
    rig.run(*tmux, "new-window", f"{rig.proftop} -- {rig.workloads} busy 1")
    wait_for(lambda: "descend" in rig.run(*tmux, "capture-pane", "-p"), "the first screen")
    verdict("first full screen of a launched command", time.monotonic() - began, 0.5, " s")
    rig.run(*tmux, "send-keys", "q", "y")
    time.sleep(0.5)
    rig.run(*tmux, "kill-server")


def attach_to_node(rig: Rig) -> None:
    script = "function spin(){for(let i=0;i<1e6;i++)Math.sqrt(i)};console.log('ready');for(;;)spin()"
    with rig.host("node", "--perf-basic-prof", "-e", script, watched=False) as host:
        assert host.process.stdout
        host.process.stdout.readline()
        began = time.monotonic()
        report = json.loads(rig.run(rig.proftop, "report", "--json", "-n", 0, "-d", 0.2, "-p", host.process.pid))
        took = time.monotonic() - began
    os.unlink(f"/tmp/perf-{host.process.pid}.map")
    names = " ".join(function["name"] for function in report["functions"])
    verdict("attach to node, and report 0.2 s of named stacks", took if "node::Start" in names and "spin" in names else 99, 1, " s")


def large_file(rig: Rig) -> None:
    """Stacks of 10 to 40 frames, each made by changing the last frames of an earlier one."""
    chance, path = random.Random(7), rig.scratch / "large.folded"
    names = [f"module_{n % 97}::function_{n}" for n in range(50000)]
    stack: list[str] = []
    with open(path, "w") as out:
        while out.tell() < 100e6:
            stack = stack[: chance.randrange(len(stack) + 1)]
            stack += chance.choices(names, k=max(chance.randrange(10, 41) - len(stack), 1))
            out.write(f"{';'.join(stack)} {chance.randrange(1, 1000)}\n")
    began = time.monotonic()
    process = subprocess.Popen([rig.proftop, "report", path], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    verdict("100 MB of folded text: time", time.monotonic() - began if process.returncode == 0 else 99, 2, " s")
    verdict("100 MB of folded text: memory", usage.ru_maxrss * 1024 / 1e6, 300, " MB")


def large_perf_script(rig: Rig) -> None:
    """The stacks of large_file, as a thousand samples a second from 22 threads on 8 CPUs."""
    chance, path = random.Random(7), rig.scratch / "large.perf.txt"
    names = [f"module_{n % 97}::function_{n}" for n in range(50000)]
    stack: list[str] = []
    clock = 100.0
    with open(path, "w") as out:
        while out.tell() < 100e6:
            stack = stack[: chance.randrange(len(stack) + 1)]
            stack += chance.choices(names, k=max(chance.randrange(10, 41) - len(stack), 1))
            clock += 0.001
            task = f"worker 77/{chance.randrange(77, 99)} [{chance.randrange(8):03}]"
            frames = (f"\t{0x401234:16x} {name}+0x1f (/opt/shop)\n" for name in reversed(stack))
            out.write(f"{task} {clock:.6f}:    1000000 cpu-clock: \n{''.join(frames)}\n")
    began = time.monotonic()
    process = subprocess.Popen([rig.proftop, "report", path], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    took = time.monotonic() - began if process.returncode == 0 else 99
    verdict("100 MB of perf script text: time", took, 2, " s")
    verdict("100 MB of perf script text: memory", usage.ru_maxrss * 1024 / 1e6, 300, " MB")
