"""Prints figures, how sure they are, and whether they meet their targets."""

import math
import statistics
from typing import Sequence


def interval(values: Sequence[float]) -> tuple[float, float]:
    """Holds the true median with a chance of 95%, whatever the distribution; under six values, less."""
    ordered, count = sorted(values), len(values)
    dropped = 0
    while sum(math.comb(count, i) for i in range(dropped + 2)) * 40 <= 2**count:
        dropped += 1
    return ordered[dropped], ordered[-1 - dropped]


def spread(values: Sequence[float]) -> str:
    low, high = interval(values)
    return f"{statistics.median(values):.3f} ({low:.3f}-{high:.3f})"


def say(what: str, value: str, target: str, outcome: str, note: str) -> None:
    print(f"  {what:<52} {value:<13} target {target}: {outcome}  {note}", flush=True)


def verdict(what: str, value: float, target: float, unit: str = "", note: str = "") -> None:
    say(what, f"{value:8.3g}{unit}", f"{target:g}{unit}", "met" if value <= target else "MISSED", note)


def verdict_of_ratios(what: str, ratios: Sequence[float], target: float) -> None:
    """A target under 1 is the least that will do, and any other the most."""
    meets = [ratio >= target if target < 1 else ratio <= target for ratio in interval(ratios)]
    outcome = "met" if all(meets) else "TOO CLOSE TO CALL" if any(meets) else "MISSED"
    say(what, f"{statistics.median(ratios):8.3f}x", f"{target:g}x", outcome, "")
