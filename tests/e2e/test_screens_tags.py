"""The screens' tag filters and groupings, which are those of --tag and --group."""

import gzip

from harness import parse_folded
from terminal import ScreenCase, Terminal

SAMPLES = [
    ("add_item", 50, {"route": "/cart", "tenant": "acme"}),
    ("charge", 30, {"route": "/pay", "tenant": "acme"}),
    ("refund", 15, {"route": "/pay", "tenant": "globex"}),
    ("collect", 5, {}),
]


def field(number: int, value) -> bytes:
    """One protobuf field. Everything here is small enough for a varint of one byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def labelled_profile() -> bytes:
    strings = [""]

    def text(string: str) -> int:
        strings.append(string)
        return len(strings) - 1

    profile = field(1, field(1, text("calls")) + field(2, text("count")))
    for number, (function, value, labels) in enumerate(SAMPLES, 1):
        sample = field(1, number) + field(2, value)
        for key, label in labels.items():
            sample += field(3, field(1, text(key)) + field(2, text(label)))
        profile += field(2, sample) + field(4, field(1, number) + field(4, field(1, number)))
        profile += field(5, field(1, number) + field(2, text(function)))
    return gzip.compress(profile + b"".join(field(6, string.encode()) for string in strings))


class Labels(ScreenCase):
    def open(self, *flags: str) -> Terminal:
        (self.dir / "in.pb.gz").write_bytes(labelled_profile())
        screen = self.terminal(120, 24)
        screen.run(*flags, "in.pb.gz")
        screen.wait_for("FILE")
        return screen

    def test_the_prompt_lists_keys_and_values(self) -> None:
        screen = self.open()
        screen.wait_for("@ tag")
        screen.press("@")
        screen.wait_for("Keys: thread, process, route, tenant")
        screen.press(*"route=")
        screen.wait_for(r"Values of route: /cart \(50%\), /pay \(45%\)$")
        screen.type("cart")
        screen.press("@", *"tenant=")
        screen.wait_for(r"Values of tenant: acme \(100%\), globex$")

    def test_conditions_add_up_are_saved_and_come_off_in_turn(self) -> None:
        screen = self.open()
        screen.type("@route=pay")
        screen.wait_for("tag: route=pay", "charge", "refund", without="add_item|collect")
        screen.type("xcollect")
        screen.type("@tenant=acme")
        screen.wait_for("tag: route=pay +hide: collect +tag: tenant=acme", without="refund")
        self.assertEqual(screen.save("few.folded").read_text(), "charge 30\n")
        screen.press("Escape")
        screen.wait_for("tag: route=pay +hide:", "refund", without="tenant")
        screen.press("Escape")
        screen.wait_for("tag: route=pay", without="hide:")
        screen.press("Escape")
        screen.wait_for("add_item", without="tag:")

    def test_bad_conditions_are_explained(self) -> None:
        screen = self.open()
        screen.type("@route")
        screen.wait_for("give KEY=REGEX", "Tag: route")
        screen.type("=(")
        screen.wait_for(r"regular expression", r"Tag: route=\(", without="tag: ")
        screen.press("C-u")
        screen.type("rout=pay")
        screen.wait_for(
            "no sample has the tag 'rout'; there are: thread, process, route, tenant",
            "No sample here has these tags",
        )
        screen.type("@route=pay")
        screen.wait_for("tag: rout=pay +tag: route=pay")
        screen.type("@")
        screen.wait_for("add_item", without="tag: ")

    def test_grouping_goes_through_every_key(self) -> None:
        screen = self.open()
        screen.press("o", "o", "o")
        screen.wait_for("by route", r"\[/cart\] 50%", r"thread process \[route\] tenant")
        screen.press("o")
        screen.wait_for("by tenant", r"\[acme\] 80%")
        screen.press("o")
        screen.wait_for("add_item", without="by tenant|acme")

    def test_the_flags_are_filters_like_any_other(self) -> None:
        screen = self.open("--tag", "route=pay", "--tag", "tenant=.", "--group", "tenant")
        screen.wait_for(r"by tenant +tag: route=pay +tag: tenant=\.", r"\[acme\] 67%")
        saved = screen.save("few.folded").read_text()
        self.assertEqual(saved, "[acme];charge 30\n[globex];refund 15\n")
        screen.press("Escape")
        screen.wait_for("tag: route=pay", without="tag: tenant")
        screen.press("Escape")
        screen.wait_for(r"\[acme\] 80%", without="tag: ")

    def test_a_flag_with_an_unknown_key_is_explained(self) -> None:
        self.open("--group", "rout").wait_for("no sample has the tag 'rout'", r"\[no rout\]")


class States(ScreenCase):
    def test_a_live_program_is_filtered_and_grouped_by_state(self) -> None:
        screen = self.terminal(120, 40)
        screen.run("-t", "wall", "--", "sh", "-c", "sleep 600 & read -r _")
        screen.wait_for("LIVE", r"sleep +sleep", r"sh +read")
        screen.press("4", "o", "o", "o")
        screen.wait_for("by state", r"\[\[sleep\]", r"\[\[read\]")
        screen.press("@", *"state=")
        screen.wait_for(r"Values of state:.* sleep \(\d+%\)", r"Values of state:.* read \(\d+%\)")
        screen.type("^sleep$")
        screen.wait_for(r"tag: state=\^sleep\$", r"\[\[sleep\] 100%")
        saved = parse_folded(screen.save("asleep.folded").read_text())
        self.assertEqual({stack[0] for stack in saved}, {"[sleep]"})
        screen.press("2")
        screen.wait_for(r"sleep +sleep", without=r"sh +read")
        screen.press("5")
        screen.wait_for("No sample here has these tags")
        screen.press("q", "y")
        screen.assert_exited(0)
