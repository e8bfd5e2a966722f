"""Makes traces to docs/formats.md, and reads the pages that `tenure report` makes of them."""

import html
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
TENURE = str(BUILD / "bin/tenure")
STORED = Path(__file__).resolve().parent / "report_format_1.json"
MIB = 1 << 20
HOSTILE = "</title></p><script>document.title='x'</script><img src=x>&amp;\"\x1b[31m\u202e"


class Trace:
    """Times are in milliseconds."""

    def __init__(self, name: str = "demo", interface: str = "native", goal: float = 10,
                 limit: int = 1024 * MIB) -> None:
        self.events: list[dict[str, object]] = []
        self.limit = limit
        self.add("process_name", ph="M", args={"name": name})
        self.add("heap", cat="tenure", ph="i", ts=0, args={
            "format": 1, "interface": interface, "max_heap": limit,
            "pause_goal_ns": int(goal * 1e6), "gc_threads": 1})

    def add(self, name: str, **fields: object) -> "Trace":
        self.events.append({"name": name, "pid": 71, "tid": 71, **fields})
        return self

    def pause(self, at: float, length: float, kind: str = "young", **given: object) -> "Trace":
        self.add(kind, cat="pause", ph="X", ts=at * 1000, dur=length * 1000, args={
            "cause": "allocation", "exhausted": False, "safepoint_ns": 1000, "slowest_thread": 0,
            "before": 8 * MIB, "after": 2 * MIB, "promoted": 0, "allocated": 0, "live": MIB,
            "committed": 16 * MIB, "max_heap": self.limit, **given})
        return self.add("spaces", cat="tenure", ph="C", ts=(at + length) * 1000, args={
            "eden": 0, "survivors": MIB, "old": MIB, "free": 13 * MIB, "tables": MIB})

    def pauses(self, count: int, length: float, kind: str = "young", **given: object) -> "Trace":
        """Spread evenly over a second."""
        for i in range(count):
            self.pause(i * 1000 / count, length, kind, **given)
        return self

    def assist(self, at: float, length: float, thread: int = 71) -> "Trace":
        return self.add("assist", cat="pause", ph="X", ts=at * 1000, dur=length * 1000, tid=thread)

    def end(self, at: float = 1000, allocated: float = 100 * MIB) -> str:
        self.add("end", cat="tenure", ph="i", ts=at * 1000,
                 args={"allocated": allocated, "objects": MIB, "committed": 4 * MIB})
        return "[\n" + ",\n".join(json.dumps(event) for event in self.events) + "\n]\n"


def words(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def part(page: str, name: str) -> str:
    """The markup of the element with that id, or nothing."""
    found = re.search(rf"<(\w+) id=.{name}\b.*?</\1>", page, re.DOTALL)
    return found[0] if found else ""


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def tenure(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([TENURE, *arguments], cwd=self.folder, capture_output=True,
                              text=True, timeout=120, check=False)

    def try_report(self, trace: str) -> "subprocess.CompletedProcess[str]":
        (self.folder / "trace.json").write_text(trace)
        return self.tenure("report", "trace.json", "-o", "-")

    def report(self, trace: str) -> str:
        result = self.try_report(trace)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertNotRegex(result.stdout, r"\b(nan|inf)\b")
        return result.stdout


def main() -> None:
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
