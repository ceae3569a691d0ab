"""A row of the gallery, and how its findings are judged. The rows are in table_*.py, as ROWS."""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Optional, Sequence

if TYPE_CHECKING:
    from gallery.stage import Stage

FOLDER = Path(__file__).resolve().parent
RECORDINGS = FOLDER / "recordings"
PROGRAMS = FOLDER.parent / "hosts/gallery"

LAUNCHED = "launched"
ATTACHED = "attached"

Finding = dict[str, Any]


def read_statement(finding: Finding) -> str:
    path = PROGRAMS / Path(finding["file"] or "").name
    lines = path.read_text().splitlines() if path.is_file() else []
    return lines[finding["line"] - 1] if 0 < finding["line"] <= len(lines) else ""


@dataclass(frozen=True)
class Row:
    name: str
    # A source in tests/hosts/gallery, which prints "ready" when it may be attached to.
    program: str = ""
    arguments: Sequence[str] = ()
    # Of the first problem. A row with no kind is healthy, and must have no problem at all.
    kind: Optional[str] = None
    # Patterns: all of its function, and a part of its target and of its summary.
    function: Optional[str] = None
    target: Optional[str] = None
    summary: Optional[str] = None
    modes: Sequence[str] = (LAUNCHED, ATTACHED)
    # A pattern for a part of the source line that the first problem names.
    statement: Optional[str] = None
    # A launched program is judged from its start, and an attached one from when it is ready.
    seconds: float = 10
    compiler_flags: Sequence[str] = ()
    why_options: Sequence[str] = ()
    # In place of `program`: starts what is needed, and calls Stage.watch once.
    set_up: Optional[Callable[["Stage"], None]] = None

    def recording(self, mode: str, folder: Path = RECORDINGS) -> Path:
        return folder / f"{self.name}.{mode}.proftop"

    def mistake(self, findings: list[Finding]) -> Optional[str]:
        """What is wrong with the output of `why --json`, if anything."""
        problems = [each for each in findings if each["severity"] == "problem"]
        if not problems:
            return f"missed the {self.kind}" if self.kind else None
        first = {**problems[0], "statement": read_statement(problems[0])}
        said = f"{first['kind']} in {first['function']}: {first['summary']}"
        if not self.kind:
            return f"false alarm: {said}"
        for field, pattern, matches in (
            ("kind", self.kind, re.fullmatch),
            ("function", self.function, re.fullmatch),
            ("target", self.target, re.search),
            ("summary", self.summary, re.search),
            ("statement", self.statement, re.search),
        ):
            if pattern and not matches(pattern, first[field] or ""):
                return f"the {field} should be {pattern!r}; got {said}"
        return None


def all_rows() -> list[Row]:
    tables = sorted(FOLDER.glob("table_*.py"))
    rows = [row for path in tables for row in importlib.import_module(f"gallery.{path.stem}").ROWS]
    cases = [(row.name, mode) for row in rows for mode in row.modes]
    if len(set(cases)) < len(cases):
        raise ValueError("two rows of the gallery have the same name")
    return rows
