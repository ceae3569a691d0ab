"""What Python's frames cost, beside py-spy where that is installed."""

import shutil

from overhead import compare
from rig import HERE, Rig, Word
from tools import PLAIN_AGAIN, PROFTOP, Tool


def python(rig: Rig) -> None:
    spy: list[Word] = ["py-spy", "record", "--rate", 99, "--format", "raw", "-o", "spy.txt"]
    peer = Tool("py-spy", prefix=[*spy, "--"], counts_start_up=True, may_lose_its_child=True)
    peers = [peer] if shutil.which("py-spy") else []
    command: list[Word] = ["/usr/bin/python3", HERE / "python_work.py", 3000]
    compare(rig, "Python under 30 frames", command, [PLAIN_AGAIN, PROFTOP, *peers], 1.02)
