#!/usr/bin/env -S python3 -B
"""`tenure run` on real programs, of libgc and of the native API."""

import json
import os
import signal
from unittest import mock

from report_support import BUILD, Case, main, words

NATIVE = str(BUILD / "tests/cli/run_churn")


class Programs(Case):
    def test_a_native_program(self) -> None:
        result = self.tenure("run", "--max-heap", "32MiB", "--pause-goal", "2ms", "--log", "--trace",
                             "a b,%%.json", "--report", "r.html", "--", NATIVE)
        self.assertEqual((result.returncode, result.stdout), (0, "done\n"))
        self.assertRegex(result.stderr, r"run_churn \(process \d+, native API\) ran for \S+ \S+\n")
        self.assertRegex(result.stderr, r"(?s)goal of 2.00 ms.* of 32.0 MiB")

        events = json.loads((self.folder / "a b,%.json").read_text())
        young = sum(event["name"] == "young" for event in events)
        self.assertEqual(result.stderr.count("s young ("), young)
        self.assertIn(f"({young} young", result.stderr)
        self.assertIn(f"young {young} ", words((self.folder / "r.html").read_text()))

    def test_a_libgc_program(self) -> None:
        result = self.tenure("run", "guile", "-c", "(display (length (iota 1000000))) (exit 5)")
        self.assertEqual((result.returncode, result.stdout), (5, "1000000"))
        self.assertRegex(result.stderr, r"guile.*libgc interface.*\n  pauses .*\d full")

    def test_a_killed_program_is_summed_up(self) -> None:
        result = self.tenure("run", "--report", "r.html", NATIVE, "die")
        self.assertEqual(result.returncode, -signal.SIGKILL)
        self.assertIn("cut short", result.stderr)
        self.assertIn("cut short", (self.folder / "r.html").read_text())

    def test_each_program_that_is_started_is_summed_up(self) -> None:
        result = self.tenure("run", "sh", "-c", 'for i in 1 2 3 4 5 6 7; do "$0"; done', NATIVE)
        self.assertEqual(result.stderr.count("ran for"), 5)
        self.assertIn("and 2 more heaps", result.stderr)

    def test_numbered_traces_are_found(self) -> None:
        result = self.tenure("run", "--trace", "t.json", NATIVE, "twice")
        self.assertEqual(result.stderr.count("ran for"), 2)
        self.assertIn("/t.1.json\n", result.stderr)

    def test_files_are_written_where_the_command_was_run(self) -> None:
        (self.folder / "elsewhere").mkdir()
        self.tenure("run", "--trace", "t", "--snapshot", "s", "--profile", "p", "env", "-C",
                    "elsewhere", NATIVE)
        self.assertEqual(sorted(os.listdir(self.folder)), ["elsewhere", "p", "s", "t"])

    def test_a_trace_named_in_the_environment_is_kept(self) -> None:
        for options, kept in [("trace=off", 0), ("verify=off TRACE = 'my %p.json'", 1)]:
            with mock.patch.dict(os.environ, TENURE_OPTIONS=options):
                self.assertIn("ran for", self.tenure("run", NATIVE).stderr)
            self.assertEqual(len(list(self.folder.iterdir())), kept)

    def test_a_mistaken_option_is_named(self) -> None:
        result = self.tenure("run", "-o", "maxheep=1g", NATIVE)
        self.assertEqual(result.returncode, 1)
        self.assertIn('did you mean "max_heap"', result.stderr)


main()
