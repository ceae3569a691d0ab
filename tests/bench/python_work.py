"""usage: python_work.py ROUNDS. Library code under 30 distinct functions, as in a web framework."""

import json
import re
import sys
import textwrap
from typing import Any

RECORDS = [{"id": n, "name": f"item {n}", "tags": ["a", "b"], "price": n / 7} for n in range(200)]
LAYERS = 30


def handle() -> None:
    records = sorted(json.loads(json.dumps(RECORDS)), key=lambda record: -record["price"])
    page = " ".join(f"<li>{record['name']}: {record['price']:.2f}</li>" for record in records)
    textwrap.fill(re.sub(r"<[^>]*>", "", page))


def main() -> None:
    layers: dict[str, Any] = {"layer_0": handle}
    for n in range(1, LAYERS + 1):
        exec(compile(f"def layer_{n}(): layer_{n - 1}()", f"part_{n // 3}.py", "exec"), layers)
    for _ in range(int(sys.argv[1])):
        layers[f"layer_{LAYERS}"]()


main()
