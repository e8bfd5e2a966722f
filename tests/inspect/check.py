#!/usr/bin/env python3
"""check.py BUILD [JDK]: the traces, snapshots and profiles that programs write."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
JDK = sys.argv[2] if len(sys.argv) > 2 else None
SUBJECT, CLIENT = BUILD / "tests/inspect/subject", BUILD / "tests/inspect/client"
MIB = 1 << 20


class Snapshot:
    def __init__(self, path):
        data = json.loads(Path(path).read_text())
        meta, strings = data["snapshot"]["meta"], data["strings"]
        nodes, edges = data["nodes"], data["edges"]
        assert len(nodes) == 7 * data["snapshot"]["node_count"]
        assert len(edges) == 3 * data["snapshot"]["edge_count"] == 3 * sum(nodes[4::7])
        self.names = [strings[name] for name in nodes[1::7]]
        self.sizes = nodes[3::7]
        holders = (name for name, count in zip(self.names, nodes[4::7]) for _ in range(count))
        kinds = (meta["edge_types"][0][kind] for kind in edges[0::3])
        self.edges = {(holder, kind, name if kind == "element" else strings[name], self.names[to // 7])
                      for holder, kind, name, to in zip(holders, kinds, edges[1::3], edges[2::3])}


def bytes_under(path, function):
    """Allocated and still live, by stacks that have this function."""
    data = json.loads(Path(path).read_text())
    frames = [frame["name"] for frame in data["shared"]["frames"]]
    assert [profile["name"] for profile in data["profiles"]] == ["Allocated", "Still live"]
    return [sum(weight for stack, weight in zip(profile["samples"], profile["weights"], strict=True)
                if function in (frames[frame] for frame in stack)) for profile in data["profiles"]]


def events_in(path):
    return json.loads(Path(path).read_text())


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="100%p ")
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def run_program(self, options, *command, status=0, **more):
        environment = {**os.environ, "TENURE_OPTIONS": options, "LD_LIBRARY_PATH": str(BUILD / "tenure")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False, **more)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def scene(self, options, name, **more):
        return self.run_program(options, SUBJECT, name, **more)

    def assert_about(self, found, expected):
        self.assertAlmostEqual(found, expected, delta=0.2 * expected)


class Snapshots(Case):
    def test_it_has_each_root_field_and_weak_edge_and_no_garbage(self):
        self.scene("snapshot=s.heapsnapshot verify", "graph")
        snapshot = Snapshot("s.heapsnapshot")
        self.assertEqual({edge for edge in snapshot.edges if edge[0] not in ("", "(GC roots)")}, {
            ("(Registered roots)", "property", "kept", "Node"),
            ("(Registered roots)", "property", "others", "reference[]"),
            ("(Registered roots)", "property", "others", "Table"),
            ("(Handles)", "property", "scoped handles", "Held"),
            ("(plugins)", "property", "plugins", "Plugin"),
            ("(Pins)", "property", "pinned", "Pinned"),
            ("(Finalizers)", "property", "to be finalized", "Doomed"),
            ("Node", "property", "next", "Node"),
            ("Node", "property", "payload", "char[]"),
            ("Node", "weak", "rival", "Node"),
            ("reference[]", "element", 4321, '<b>"odd"\néÿ'),
            ("Table", "property", "entry", "Entry")})
        self.assertEqual(snapshot.names.count("Node"), 3)
        self.assertNotIn("Garbage", snapshot.names)
        self.assertEqual(snapshot.sizes[snapshot.names.index("Node")], 24)

    def test_contents_are_left_out_unless_asked_for(self):
        self.scene("snapshot=s", "graph")
        self.assertNotIn("secret", Path("s").read_text())
        self.assertEqual(Path("s").stat().st_mode & 0o077, 0)
        self.scene("snapshot=t snapshot_contents", "graph")
        self.assertIn(("Node", "property", "payload", 'secretÿ"'), Snapshot("t").edges)

    def test_a_runtime_names_its_objects_and_fields(self):
        self.scene("snapshot=s", "named")
        self.assertIn(("First", "property", "successor", "Node"), Snapshot("s").edges)

    def test_the_first_exhaustion_and_the_exit_each_write_one(self):
        self.scene("snapshot=s.heapsnapshot max_heap=4m", "exhausted")
        self.assertEqual(sorted(os.listdir()), ["s.1.heapsnapshot", "s.heapsnapshot"])
        self.assertGreater(sum(Snapshot("s.heapsnapshot").sizes), 3 * MIB)
        self.assertEqual(sum(Snapshot("s.1.heapsnapshot").sizes), 0)

    def test_none_is_overwritten_and_failed_requests_say_why(self):
        Path("asked.heapsnapshot").write_text("precious")
        errors = self.scene("", "requested").stderr
        self.assertEqual(Path("asked.heapsnapshot").read_text(), "precious")
        self.assertEqual([Snapshot(f"asked.{n}.heapsnapshot").names.count("Node") for n in (1, 2)], [10, 20])
        for cause in ("no/such/folder/x: No such file", "no file was named", "`profile` option was not set"):
            self.assertIn(cause, errors)

    def test_a_signal_asks_for_one(self):
        self.scene("snapshot=s snapshot_signal=SIGUSR2", "signalled")
        self.assertEqual(Snapshot("s").names.count("Node"), 10)

    def test_each_heap_that_is_destroyed_writes_its_own(self):
        self.scene("snapshot=s trace=t.json", "destroying")
        self.assertEqual([Snapshot(name).names.count("Node") for name in ("s", "s.1")], [7, 0])
        self.assertEqual([events_in(name)[-1]["name"] for name in ("t.json", "t.1.json")], ["end", "end"])

    def test_they_leave_a_marking_and_other_threads_unharmed(self):
        self.scene("snapshot=s snapshot_signal=USR2 profile=p trace=t eager verify eden_size=512k", "contended")
        snapshots = [Snapshot(name) for name in os.listdir() if name.startswith("s")]
        self.assertEqual(len(snapshots), 16)


class Traces(Case):
    def test_it_has_every_collection_with_its_phases_and_spaces(self):
        young, full = map(int, self.scene("trace=t.json eager", "busy").stdout.split())
        events = events_in("t.json")
        pauses = [event for event in events if event.get("cat") == "pause" and event["name"] != "assist"]
        self.assertEqual([sum(pause["name"] == name for pause in pauses) for name in ("young", "full")], [young, full])
        last = pauses[-1]
        self.assertEqual(last["args"]["cause"], "request")
        self.assertAlmostEqual(last["args"]["live"], 24_000_000, delta=1000)
        self.assertAlmostEqual(sum(pause["args"]["promoted"] for pause in pauses), 24e6, delta=5e6)
        waited_for = {pause["args"]["slowest_thread"] for pause in pauses} - {0}
        self.assertTrue(len(waited_for) == 1 and last["tid"] not in waited_for)
        inside = {event["name"] for event in events if event.get("cat") == "phase" and event["tid"] == last["tid"]
                  and last["ts"] <= event["ts"] <= last["ts"] + last["dur"]}
        self.assertLessEqual({"time to safepoint", "scavenge", "mark"}, inside)
        spaces = [event for event in events if event["name"] == "spaces"][-1]["args"]
        self.assertEqual(sum(spaces.values()), last["args"]["committed"])

    def test_helpers_have_their_own_slices(self):
        self.scene("trace=t.json eager gc_threads=1", "busy")
        events = events_in("t.json")
        helpers = {event["tid"] for event in events if event.get("args", {}).get("name") == "tenure helper"}
        self.assertIn("phase", {event.get("cat") for event in events if event["tid"] in helpers})

    def test_one_that_is_cut_short_ends_with_a_whole_event(self):
        self.scene("trace=t.json", "crashing", status=-9)
        self.assertIn("young", {event["name"] for event in json.loads(Path("t.json").read_text() + "]")})


class Profiles(Case):
    def test_it_tells_a_leak_from_garbage_of_the_same_type(self):
        self.scene("profile=p.json profile_interval=16k", "profiled")
        for found, expected in zip(bytes_under("p.json", "make_leak"), (64e6, 64e6)):
            self.assert_about(found, expected)
        allocated, live = bytes_under("p.json", "make_garbage")
        self.assert_about(allocated, 192e6)
        self.assertEqual(live, 0)

    def test_the_default_interval_gives_the_same_total(self):
        self.scene("profile=p.json", "profiled")
        self.assert_about(bytes_under("p.json", "main")[0], 256e6)

    def test_a_program_that_is_linked_statically_has_names(self):
        here = Path(__file__).parent
        link = ["cc", "-static", "-D_GNU_SOURCE", f"-I{here}/../../include", here / "subject.c", BUILD / "libtenure.a", "-o", "static"]
        if subprocess.run(link, capture_output=True, check=False).returncode:
            self.skipTest("this build cannot be linked statically")
        self.run_program("profile=p.json", "./static", "profiled")
        self.assert_about(bytes_under("p.json", "main")[0], 256e6)

    def test_one_is_written_while_another_thread_is_in_dlopen(self):
        Path("plugin.c").write_text("#include <fcntl.h>\n#include <unistd.h>\n"
                                    '__attribute__((constructor)) static void f(void) { creat("loading", 0600); for (;;) pause(); }')
        subprocess.run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"], check=True)
        self.scene("profile=p.json", "loading")
        self.assertGreater(bytes_under("p.json", "main")[0], 0)

    def test_threads_that_allocate_less_than_an_interval_count(self):
        self.scene("profile=p.json profile_interval=32k", "brief")
        self.assertTrue(30e6 < bytes_under("p.json", "allocate_briefly")[0] < 72e6)  # each last buffer counts whole


class Files(Case):
    def test_names_take_the_process_id_quotes_and_percent_signs(self):
        self.scene("trace=t-%p.json, snapshot='a b,c' profile=\"50%%\"", "graph")
        names = sorted(os.listdir())
        self.assertEqual(names, ["50%", "a b,c", f"t-{events_in(names[2])[0]['pid']}.json"])

    def test_mistakes_in_the_options_are_named(self):
        for options, cause in (("trace", "needs a file's name"), ("trace='a", "no closing quote"),
                               ("snapshot=" + "x" * 5000, "over 4095 bytes"), ("snapshot_signal=USR2", "needs snapshot=FILE"),
                               ("snapshot=s snapshot_signal=URG", "same as preempt_signal")):
            self.assertIn(cause, self.scene(options, "graph", status=2).stderr)

    def test_a_failed_write_is_reported_once_and_the_program_goes_on(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        errors = self.scene("trace=t snapshot=s profile=missing/p", "busy", preexec_fn=limit_files).stderr
        self.assertEqual([errors.count(cause) for cause in ("/t: File too large", "/s: File too large", "/p: No such file")], [1, 1, 1])
        self.assertEqual(os.listdir(), ["t"])

    def test_a_descriptor_that_the_program_has_reused_is_left_alone(self):
        self.assertIn("Bad file descriptor", self.scene("trace=t snapshot=s", "closing").stderr)
        self.assertEqual(Path("own.txt").read_text(), "mine")
        self.assertTrue(Path("s").exists())

    def test_what_is_printed_to_a_closed_stream_stays_out_of_the_trace(self):
        self.scene("trace=t", "printing", preexec_fn=lambda: os.close(1))
        self.assertEqual(events_in("t")[-1]["name"], "end")

    def test_a_message_that_cannot_be_written_raises_no_signal(self):
        def break_standard_error():
            reader, writer = os.pipe()
            os.close(reader)
            os.dup2(writer, 2)

        self.scene("log trace=missing/t", "busy", preexec_fn=break_standard_error)

    def test_a_thread_is_not_cancelled_while_it_writes_one(self):
        self.scene("log trace=t snapshot=s profile=p", "cancelled")
        self.assertEqual(sorted(os.listdir()), ["p", "s", "s.1", "t"])
        self.assertEqual(events_in("t")[-1]["name"], "end")


class Interfaces(Case):
    def test_all_three_work_under_libgc(self):
        self.run_program("trace=t snapshot=s profile=p profile_interval=4k verify", CLIENT)
        snapshot = Snapshot("s")
        self.assertIn(("(Static data)", "property", "Static data", "scanned, 48 bytes"), snapshot.edges)
        self.assertIn(("scanned, 48 bytes", "element", 1, "cache.c:12"), snapshot.edges)
        self.assertAlmostEqual(snapshot.names.count("scanned, 48 bytes"), 300_000, delta=100)
        self.assertIn("full", {event["name"] for event in events_in("t")})
        self.assertGreater(bytes_under("p", "make_leak")[1], 5e6)
        self.assertLess(bytes_under("p", "make_garbage")[1], 1e6)
        self.assert_about(bytes_under("p", "main")[0], 4 * 300_000 * 48)

    def test_a_child_of_fork_has_its_own_files(self):
        self.run_program("trace=t snapshot=s-%p profile=p", CLIENT, "fork")
        self.assertEqual([name[0] for name in sorted(os.listdir())], ["p", "s", "s", "t", "t"])
        self.assertEqual(len({event["pid"] for name in ("t", "t.1") for event in events_in(name)}), 2)
        self.assertEqual(len({event["pid"] for event in events_in("t")}), 1)

    @unittest.skipUnless(JDK, "there is no JDK 17")
    def test_the_jvm_gives_java_names(self):
        subprocess.run([f"{JDK}/bin/javac", "-d", ".", Path(__file__).with_name("Hoard.java")], check=True)
        self.run_program("trace=t snapshot=s profile=p profile_interval=16k", BUILD / "tenure-jvm", "Hoard", status=7)
        snapshot = Snapshot("s")
        self.assertIn(("Hoard$Item", "property", "numbers", "int[]"), snapshot.edges)
        self.assertEqual(snapshot.names.count("Hoard$Item"), 50_000)
        self.assert_about(bytes_under("p", "Hoard.hoard")[1], 50_000 * 440)
        self.assertEqual(events_in("t")[-1]["name"], "end")


unittest.main(argv=sys.argv[:1])
