#!/usr/bin/env -S python3 -B
"""Each piece of advice is given where the trace supports it, and withheld where it does not."""

from report_support import MIB, Case, Trace, main, part, words


def with_live(*sizes: int, over: float = 1000) -> Trace:
    trace = Trace()
    for i, size in enumerate(sizes):
        trace.pause((i + 0.5) * over / len(sizes), 1, "full", live=size * MIB)
    return trace


class Advice(Case):
    def gives(self, trace: Trace, *phrases: str) -> None:
        advice = part(self.report(trace.end()), "advice")
        self.assertEqual(advice.count("<h3>"), 1, advice)
        for phrase in phrases:
            self.assertIn(phrase, words(advice))

    def withholds(self, trace: Trace) -> None:
        self.assertEqual(part(self.report(trace.end()), "advice"), "")

    def test_a_healthy_run(self) -> None:
        self.withholds(Trace())
        self.withholds(Trace().pauses(50, 1))

    def test_exhaustion(self) -> None:
        self.gives(Trace().pause(7, 1, exhausted=True), "ran out", "at 7.00 ms")

    def test_a_tight_heap(self) -> None:
        self.gives(Trace(limit=100 * MIB).pauses(5, 1, live=85 * MIB), "tight", "max_heap=255MiB")
        self.gives(Trace(limit=100 * MIB).pauses(30, 5, live=60 * MIB), "tight", "15% of its run")
        self.withholds(Trace(limit=100 * MIB).pauses(5, 1, live=60 * MIB))
        self.withholds(Trace(limit=100 * MIB).pauses(30, 5, live=30 * MIB))

    def test_last_resorts(self) -> None:
        late = Trace().pauses(2, 40, "full", cause="last resort: allocation outran marking")
        self.gives(late, "last resort", "2 collections", "40.0 ms", "gc_threads")
        for cause in ("no room", "thrashing"):
            self.gives(Trace().pause(1, 9, "full", cause="last resort: " + cause), "little room")
        self.withholds(Trace().pause(1, 9, "full", cause="idle"))

    def test_live_data_that_only_grows(self) -> None:
        self.gives(with_live(10, 20, 30, 40, 50), "only grows", "from 10.0 MiB to 50.0 MiB")
        self.withholds(with_live(10, 20, 40))
        self.withholds(with_live(10, 30, 50, 50, 50, 50))
        self.withholds(with_live(10, 40, 20, 40, 60))
        self.withholds(with_live(10, 20, 30, 40, 50, over=300))
        self.withholds(with_live(100, 101, 102, 103))

    def test_a_thread_slow_to_stop(self) -> None:
        for interface, remedy in [("native", "tn_poll"), ("libgc", "suspend signal")]:
            slow = Trace(interface=interface).add("thread_name", tid=9, args={"name": "worker"})
            slow.pauses(5, 31, safepoint_ns=30_000_000, slowest_thread=9)
            self.gives(slow, "slow to stop", "30.0 ms", "thread 9 (worker)", remedy)
        self.withholds(Trace().pauses(5, 3, safepoint_ns=2_000_000, slowest_thread=9))

    def test_many_requests(self) -> None:
        self.gives(Trace().pauses(20, 15, "full", cause="request"), "asked for 20", "advisory")
        self.gives(Trace(interface="libgc").pauses(20, 5, "full", cause="request"), "GC_gcollect")
        self.withholds(Trace().pauses(3, 15, "full", cause="request"))
        self.withholds(Trace().pauses(20, 0.1, "full", cause="request"))

    def test_a_goal_often_missed(self) -> None:
        self.gives(Trace(goal=1).pauses(10, 2), "miss the goal", "10 of 10")
        self.gives(Trace(goal=1).pauses(10, 3, safepoint_ns=2_000_000), "miss the goal")
        self.withholds(Trace(goal=1).pauses(10, 1))
        self.withholds(Trace(goal=1).pauses(3, 2).pauses(97, 0.5))

    def test_promoted_garbage(self) -> None:
        self.gives(Trace().pauses(20, 8, "full", promoted=4 * MIB), "promoted", "80.0 MiB of")
        self.withholds(Trace().pauses(20, 1, "full", promoted=4 * MIB))
        self.withholds(Trace().pauses(20, 8, "full", promoted=4 * MIB, live=70 * MIB))
        self.withholds(Trace().pauses(20, 8, "full", promoted=MIB))

    def test_long_pauses_under_libgc(self) -> None:
        self.gives(Trace(interface="libgc").pause(1, 150, "full"), "native API", "150 ms")
        self.withholds(Trace(interface="libgc").pauses(5, 50, "full"))
        self.withholds(Trace().pause(1, 150, "full"))

    def test_stress(self) -> None:
        self.gives(Trace().pauses(40, 20, cause="stress"), "stress option", "40 collections")


main()
