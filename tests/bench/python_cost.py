"""What Python's frames cost, beside py-spy where that is installed."""

import shutil

from overhead import compare, ten_times_as_long
from rig import HERE, Rig, Word
from tools import PLAIN_AGAIN, PROFTOP, Tool

CPU_ONLY = Tool("proftop, PROFTOP_PROBES=cpu", {"PROFTOP_PROBES": "cpu"}, has_probes=True)


def python(rig: Rig) -> None:
    spy: list[Word] = ["py-spy", "record", "--rate", 99, "--format", "raw", "-o", "spy.txt"]
    peer = Tool("py-spy", prefix=[*spy, "--"], counts_start_up=True, may_lose_its_child=True)
    peers = [peer] if shutil.which("py-spy") else []
    command: list[Word] = ["/usr/bin/python3", HERE / "python_work.py"]
    tools = [PLAIN_AGAIN, PROFTOP, CPU_ONLY, *peers]
    compare(rig, "Python under 30 frames", [*command, 3000], tools, 1.02)
    ten_times_as_long(rig, [*command, 30000])
