#!/usr/bin/env -S python3 -B
"""The report's figures, against traces whose answers are known."""

import json
import random
import re
import subprocess

from report_support import MIB, STORED, TENURE, Case, Trace, main, part, words


class Figures(Case):
    def test_totals_and_percentiles_of_events_out_of_order(self) -> None:
        trace = Trace(goal=9)
        for i in random.Random(1).sample(range(1, 101), 100):
            trace.pause(i * 50, i / 10, "young" if i % 10 else "full", promoted=MIB, live=i * MIB)
        page = self.report(trace.end(10100, allocated=1010 * MIB))
        self.assertEqual(
            words(part(page, "figures")),
            "Time paused 5.0% 505 ms in 100 pauses Longest pause 10.0 ms median 5.00 ms "
            "Within the goal 90% 10 pauses over Peak memory 16.0 MiB up to 100 MiB live "
            "Allocated 0.99 GiB 100 MiB/s, 9.9% promoted")
        self.assertIn("99% at most 9.90 ms", page)
        self.assertIn("young 90 450 ms 9.90 ms full 10 55.0 ms 10.0 ms", words(page))
        self.assertEqual(re.findall(r"allocation \S+ s (\S+) ms", words(part(page, "longest"))),
                         ["10.0", "9.90", "9.80", "9.70", "9.60"])

    def test_overlapping_pauses_count_once(self) -> None:
        trace = Trace().pause(100, 50).assist(90, 100, 72).assist(180, 20, 73)
        self.assertIn("11% 110 ms in 3 pauses", words(self.report(trace.end())))

    def test_libgc_has_no_goal(self) -> None:
        self.assertNotIn("goal", self.report(Trace(interface="libgc").pause(1, 50, "full").end()))

    def utilisation(self, trace: str) -> list[float]:
        note = words(part(self.report(trace), "utilisation"))
        return [float(share) for share in re.findall(r"([\d.]+)% of", note)]

    def test_utilisation_finds_the_worst_window(self) -> None:
        trace = Trace().pause(100, 0.5).pause(500, 3).pause(508, 3).pause(590, 4)
        self.assertEqual(self.utilisation(trace.end()), [0, 50, 90, 99])

    def test_utilisation_keeps_windows_inside_the_run(self) -> None:
        self.assertEqual(self.utilisation(Trace().pause(48, 2).end(50)), [0, 80])

    def test_utilisation_agrees_with_trying_every_window(self) -> None:
        for seed in range(10):
            chance, trace, paused = random.Random(seed), Trace(), [False] * 2000
            for _ in range(25):
                at, length = chance.randrange(1970), chance.randrange(1, 30)
                trace.assist(at / 10, length / 10)
                paused[at:at + length] = [True] * length
            shown = self.utilisation(trace.end(200))
            for window, share in zip((10, 100, 1000), shown, strict=True):
                worst = max(sum(paused[at:at + window]) for at in range(2001 - window))
                self.assertAlmostEqual(share, 100 - 100 * worst / window, delta=0.51)

    def test_rates_are_drawn_to_scale(self) -> None:
        trace = Trace().pause(499, 1, allocated=50 * MIB, promoted=10 * MIB)
        chart = part(self.report(trace.end(allocated=75 * MIB)), "rates")
        labels = {text: float(y) - 4 for y, text in re.findall(r"y='(\S+)' \S+'end'>([^<]*)", chart)}
        zero, hundred = labels["0"], labels["100 MiB/s"]
        rates = [[round(100 * (zero - float(y)) / (zero - hundred))
                  for y in re.findall(r",([\d.]+)", line)]
                 for line in re.findall(r"<polyline[^>]*", chart)]
        self.assertEqual([(line[0], line[-1]) for line in rates], [(100, 50), (20, 0)])

    def test_many_pauses_make_a_small_page(self) -> None:
        chance = random.Random(2)
        events = "".join(
            f'{{"name":"{chance.choice(("young", "full", "assist"))}","cat":"pause","ts":{i}e4,'
            f'"dur":{10 ** chance.uniform(0, 4):.3f},"args":{{"live":{chance.randrange(MIB)}}}}},\n'
            f'{{"name":"spaces","cat":"tenure","ts":{i}e4,"args":{{"old":{chance.randrange(MIB)}}}}},'
            for i in range(100_000))
        page = self.report("[" + events + Trace().end(1e6)[1:])
        self.assertIn("100,000 pauses", page)
        self.assertLess(len(page), 450_000)


class Files(Case):
    def test_a_stored_trace_of_format_1_opens(self) -> None:
        page = self.report(STORED.read_text())
        self.assertIn("944 us in 5 pauses Longest pause 307 us", words(page))
        self.assertNotIn("cut short", page)

    def test_unknown_events_and_fields_are_passed_over(self) -> None:
        plain = self.report(Trace().pause(5, 1).end())
        later = Trace().pause(5, 1, novel={"live": -1, "list": [{"ts": "x"}]})
        later.events[2]["more"] = {"live": 5 * MIB}
        later.add("novel", cat="pause", ts=1, dur=5).add("young", cat="novel", ts="soon")
        self.assertEqual(self.report(later.end()), plain)

    def test_the_order_of_fields_does_not_matter(self) -> None:
        stored = STORED.read_text()
        self.assertEqual(self.report(json.dumps(json.loads(stored), sort_keys=True, indent=1)),
                         self.report(stored))

    def test_a_trace_opens_wherever_it_is_cut(self) -> None:
        whole = Trace().pause(5, 1).assist(7, 1).pause(9, 2, "full").end()
        closings = [found.end() for found in re.finditer(r"}(?=,?\n)", whole)]
        cuts = {*range(1, len(whole), 7), *closings, *(at - 1 for at in closings)}
        for cut in sorted(cuts):
            events = sum(at <= cut for at in closings)
            if events < 2:
                self.assertIn("is truncated", self.try_report(whole[:cut]).stderr)
                continue
            page = self.report(whole[:cut])
            self.assertEqual("cut short" in page, events < len(closings))
            self.assertIn(f"in {sum(events >= n for n in (3, 5, 6))} pause", page)

    def test_extreme_numbers_make_a_page(self) -> None:
        self.report(Trace().end(0, 0))
        self.report(Trace(goal=0, limit=0).pause(0, 0).end(0))
        self.report(Trace().pause(4e15, 4e15, live=2**63, allocated=2**63).pause(0, 1e-9).end())

    def test_less_than_one_byte_is_none(self) -> None:
        self.assertEqual(self.report(Trace().pause(1, 1, max_heap=1e-320, promoted=MIB).end(allocated=1e-320)),
                         self.report(Trace().pause(1, 1, max_heap=0, promoted=MIB).end(allocated=0)))

    def test_a_wrong_file_is_named_for_what_it_is(self) -> None:
        good = Trace().end()
        for text, cause in [
            ("", "is empty"), ("hello", "is not JSON"), ("[]", "no heap event"),
            ("42", "not a trace"), ('{"traceEvents":[]}', "not a trace"), ("[[1]]", "not a trace"),
            ('{"snapshot":{}}', "tenure heap"), ('{"$schema":""}', "speedscope"),
            (good.replace('"format": 1', '"format": 2'), "format 2"),
            (good[:-3] + "," + good[1:], "several heaps"),
            (Trace().pause(1, -1).end(), 'event 3 has an impossible "dur"'),
            (Trace().pause(1, 1, live="much").end(), 'impossible "live"'),
        ]:
            result = self.try_report(text)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(cause, result.stderr)

    def test_the_output_has_a_default_and_its_failures_are_named(self) -> None:
        self.report(Trace().end())
        self.assertEqual(self.tenure("report", "trace.json").stderr, "tenure: wrote report.html\n")
        self.assertIn("no collections", (self.folder / "report.html").read_text())
        for output, cause in [("./trace.json", "overwrite"), ("no/r.html", "No such file"),
                              ("/dev/full", "No space")]:
            result = self.tenure("report", "trace.json", "-o", output)
            self.assertEqual(result.returncode, 1)
            self.assertIn(cause, result.stderr)

    def test_a_limit_on_file_size_is_reported(self) -> None:
        (self.folder / "trace.json").write_text(Trace().end())
        result = subprocess.run(["sh", "-c", 'ulimit -f 1; exec "$0" report trace.json', TENURE],
                                cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 1)
        self.assertIn("File too large", result.stderr)

    def test_misuse_points_to_the_help(self) -> None:
        for arguments in [(), ("a", "b"), ("a", "-o"), ("--nope", "a")]:
            result = self.tenure("report", *arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn("tenure report --help", result.stderr)


main()
