"""Whether running side by side hides a cost: a short job, in turn, often enough to beat noise."""

from figures import spread
from overhead import SQL, measure
from rig import Rig, Word
from tools import PLAIN, PLAIN_AGAIN, PROFTOP, Tool, forwarding_hooks

NO_PROBES = Tool("proftop, PROFTOP_PROBES=none", {"PROFTOP_PROBES": "none"}, has_probes=True)
SETS_IN_A_ROUND = 9


def sqlite_in_turn(rig: Rig) -> None:
    command: list[Word] = ["sqlite3", ":memory:", SQL.replace("1300000", "400000")]
    tools = [PLAIN, PLAIN_AGAIN, PROFTOP, NO_PROBES, forwarding_hooks(rig)]
    sets = []
    for turn in range(SETS_IN_A_ROUND * rig.rounds):
        laps, first = divmod(turn, len(tools))
        order = (tools[first:] + tools[:first])[:: (-1) ** laps]
        sets.append({tool.name: measure(rig, [tool], command)[0] for tool in order})
    print(f"\nsqlite3 on 400,000 rows, in turn: ratios to plain in {len(sets)} sets")
    for tool in tools[1:]:
        ratios = [each[tool.name] / each[PLAIN.name] for each in sets]
        walls = [ratio.wall for ratio in ratios]
        own = spread([ratio.own for ratio in ratios])
        extremes = f"single pairs {min(walls):.2f} to {max(walls):.2f}"
        print(f"  {tool.name:<32}wall {spread(walls)}   own CPU {own}   {extremes}")
