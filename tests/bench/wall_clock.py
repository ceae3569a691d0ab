"""Whether running side by side hides a cost: a short job, in turn, often enough to beat noise."""

from figures import spread
from overhead import SQL, Cost, in_turn, measure, side_by_side
from rig import CORES, Rig, Word, on_core
from tools import PLAIN, PLAIN_AGAIN, PROFTOP, Tool, forwarding_hooks

NO_PROBES = Tool("proftop, PROFTOP_PROBES=none", {"PROFTOP_PROBES": "none"}, has_probes=True)
# Whether work on another core, as the collector's is, slows a program that it never touches.
SPIN_BESIDE = 'while :; do :; done & "$@"; status=$?; kill $!; exit $status'
BUSY_NEIGHBOUR = Tool("plain, beside a busy process", prefix=["sh", "-c", SPIN_BESIDE, "sh"])
SETS_IN_A_ROUND = 9


def say_row(name: str, ratios: list[Cost]) -> None:
    walls = [ratio.wall for ratio in ratios]
    own = spread([ratio.own for ratio in ratios])
    extremes = f"single pairs {min(walls):.2f} to {max(walls):.2f}"
    print(f"  {name:<32}wall {spread(walls)}   own CPU {own}   {extremes}")


def sqlite_in_turn(rig: Rig) -> None:
    command: list[Word] = ["sqlite3", ":memory:", SQL.replace("1300000", "400000")]
    tools = [PLAIN, PLAIN_AGAIN, PROFTOP, NO_PROBES, forwarding_hooks(rig), BUSY_NEIGHBOUR]
    sets, on_one_core, together = [], [], []
    for turn in range(SETS_IN_A_ROUND * rig.rounds):
        laps, first = divmod(turn, len(tools))
        order = (tools[first:] + tools[:first])[:: (-1) ** laps]
        sets.append({tool.name: measure(rig, [tool], command)[0] for tool in order})
        with on_core(CORES[-1]):
            on_one_core.append(in_turn(rig, PROFTOP, command, (-1) ** turn))
        together.append(side_by_side(rig, PROFTOP, command, (-1) ** turn))
    print(f"\nsqlite3 on 400,000 rows, in turn: ratios to plain in {len(sets)} sets")
    for tool in tools[1:]:
        say_row(tool.name, [each[tool.name] / each[PLAIN.name] for each in sets])
    say_row("proftop, all on one core", on_one_core)
    print(f"  proftop, side by side: own CPU {spread([pair.own for pair in together])}")
