#!/usr/bin/env -S python3 -B
"""`tenure run` stands between a program and its caller without either noticing."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time
from unittest import mock

from report_support import BUILD, HOSTILE, TENURE, Case, Trace, main

# Names each signal that it gets, until SIGTERM.
LISTENER = """
import os, signal
wanted = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM, signal.SIGCONT}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
os.write(1, b"ready\\n")
while (got := signal.sigwait(wanted)) != signal.SIGTERM:
    os.write(1, got.name.encode() + b"\\n")
raise SystemExit(7)
"""
LISTEN = [TENURE, "run", "--", sys.executable, "-c", LISTENER]

# Leaves $1 where a heap would write its trace.
LEAVE_TRACE = r'''name=${TENURE_OPTIONS##*trace=\"}; name=${name%\"}
printf %s "$1" >"$(echo "$name" | sed "s/%p/$$/")"; exit 3'''


def read_until(descriptor: int, wanted: bytes) -> bytes:
    seen = b""
    while wanted not in seen:
        assert select.select([descriptor], [], [], 60)[0], f"no {wanted!r} in {seen!r}"
        more = os.read(descriptor, 1)
        assert more, f"no {wanted!r} in {seen!r}"
        seen += more
    return seen


class Run(Case):
    def setUp(self) -> None:
        super().setUp()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.scratch)))
        for name in ("LD_LIBRARY_PATH", "TENURE_OPTIONS"):
            os.environ.pop(name, None)

    def start(self, command: list[str]) -> tuple["subprocess.Popen[bytes]", int]:
        process = self.enterContext(subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0))
        self.addCleanup(process.kill)
        assert process.stdout
        read_until(process.stdout.fileno(), b"ready\n")
        return process, process.stdout.fileno()

    def test_the_status_is_passed_on(self) -> None:
        for status in (0, 1, 42, 255):
            result = self.tenure("run", "sh", "-c", f"exit {status}")
            self.assertEqual(result.returncode, status)
            self.assertIn("sh used no collector", result.stderr)

    def test_death_by_a_signal_is_passed_on_after_tidying(self) -> None:
        for number in (signal.SIGTERM, signal.SIGSEGV, signal.SIGKILL):
            result = self.tenure("run", "sh", "-c", f"ulimit -c 0; kill -{number:d} $$")
            self.assertEqual(result.returncode, -number)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_program_that_cannot_run(self) -> None:
        (self.folder / "plain").touch()
        for program, status, cause in [("no-such-program", 127, "command not found"),
                                       ("./absent", 127, "No such file or directory"),
                                       ("./plain", 126, "Permission denied")]:
            result = self.tenure("run", "--", program)
            self.assertEqual((result.returncode, result.stderr),
                             (status, f"tenure: {program}: {cause}\n"))

    def test_input_output_and_arguments_are_left_alone(self) -> None:
        result = subprocess.run([TENURE, "run", "sh", "-c", 'cat; echo "$0|$1"', "--log", "a b"],
                                input=b"in\0", capture_output=True, timeout=60, check=True)
        self.assertEqual(result.stdout, b"in\0--log|a b\n")

    def test_closing_the_output_is_seen_at_once(self) -> None:
        _, output = self.start([TENURE, "run", "sh", "-c", "echo ready; exec sleep 100 >&-"])
        self.assertTrue(select.select([output], [], [], 60)[0])

    def test_blocked_and_ignored_signals_are_inherited(self) -> None:
        prefix = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR2"]
        show = ["grep", "^Sig[BI]", "/proc/self/status"]
        self.assertEqual(
            subprocess.check_output([*prefix, TENURE, "run", *show], stderr=subprocess.DEVNULL),
            subprocess.check_output(prefix + show))

    def test_signals_are_passed_on(self) -> None:
        process, output = self.start(LISTEN)
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            process.send_signal(number)
            self.assertEqual(read_until(output, b"\n").decode().strip(), number.name)
        process.terminate()
        self.assertEqual(process.wait(60), 7)

    def test_it_stops_and_continues_with_the_program(self) -> None:
        process, output = self.start(LISTEN)
        process.send_signal(signal.SIGTSTP)
        self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
        process.send_signal(signal.SIGCONT)
        read_until(output, b"SIGCONT")

    def test_killing_the_command_kills_the_program(self) -> None:
        process, output = self.start(LISTEN)
        process.kill()
        self.assertTrue(select.select([output], [], [], 60)[0])
        self.assertEqual(os.read(output, 1), b"")

    def test_control_c_arrives_once(self) -> None:
        command, terminal = pty.fork()
        if command == 0:
            os.execv(TENURE, LISTEN)
        self.addCleanup(os.close, terminal)
        read_until(terminal, b"ready")
        for _ in range(5):
            os.write(terminal, b"\x03")
            read_until(terminal, b"SIGINT")
            time.sleep(0.02)
            os.kill(command, signal.SIGUSR1)
            self.assertNotIn(b"SIGINT", read_until(terminal, b"SIGUSR1"))
        os.kill(command, signal.SIGTERM)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]), 7)

    def test_the_users_environment_is_kept(self) -> None:
        show = ["printenv", "LD_LIBRARY_PATH", "TENURE_OPTIONS"]
        self.assertEqual(self.tenure("run", *show).stdout.split("\n")[0], f"{BUILD}/tenure")
        os.environ.update(LD_LIBRARY_PATH="/mine", TENURE_OPTIONS="verify")
        result = self.tenure("run", "--max-heap", "1 GiB", "--pause-goal=2ms", "--log", "-o",
                             "gc_threads=0", "--snapshot", 'a "b"', "--profile", "%p, c", *show)
        self.assertIn(f"{BUILD}/tenure:/mine\nverify,max_heap=1 GiB,pause_goal=2ms,log,gc_threads=0,"
                      f"snapshot='{self.folder}/a \"b\"',profile=\"{self.folder}/%p, c\",trace=",
                      result.stdout)

    def test_libgc_is_found_under_any_prefix(self) -> None:
        subprocess.run(["cmake", "--install", BUILD / "cli", "--prefix", self.folder / "a b"],
                       capture_output=True, check=True)
        self.assertTrue((self.folder / "a b/share/man/man1/tenure.1").exists())
        (self.folder / "link").symlink_to(self.folder / "a b/bin/tenure")
        command = [str(self.folder / "link"), "run", "printenv", "LD_LIBRARY_PATH"]
        message = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        wanted = os.path.normpath(message.split("cannot find Tenure's libgc.so.1 in ")[1].strip())
        self.assertRegex(wanted, "/a b/lib.*/tenure$")
        shutil.copytree(BUILD / "tenure", wanted)
        self.assertEqual(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL),
                         wanted + "\n")

    def test_mistakes_are_named_before_the_program_runs(self) -> None:
        self.assertEqual(self.tenure("run").returncode, 2)
        for options, cause in [(["--nope"], "no option"), (["--trace="], "empty"),
                               (["--report", "-"], "needs a file"),
                               (["--report", "no/r.html"], "No such file"),
                               (["--trace", "."], "Is a directory"),
                               (["--trace", "'\""], "both kinds of quote")]:
            result = self.tenure("run", *options, "echo", "ran")
            self.assertEqual(result.stdout, "")
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(cause, result.stderr)

    def summary(self, trace: str, *options: str) -> str:
        result = self.tenure("run", *options, "sh", "-c", LEAVE_TRACE, "sh", trace)
        self.assertEqual((result.returncode, list(self.scratch.iterdir())), (3, []))
        return result.stderr

    def test_the_summary(self) -> None:
        trace = Trace().pauses(3, 2).pause(900, 14, "full", exhausted=True)
        self.assertEqual(self.summary(trace.end()), """\
tenure: demo (process 71, native API) ran for 1.00 s
  pauses   4 (3 young, 1 full), 20.0 ms in all, 2.0% of the run
  lengths  median 2.00 ms, 99% within 14.0 ms, longest 14.0 ms; 1 over the goal of 10.0 ms
  memory   100 MiB allocated, peak 16.0 MiB of 1.00 GiB, up to 1.00 MiB live
  advice   The heap ran out
""")

    def test_names_cannot_control_the_terminal(self) -> None:
        self.assertNotRegex(self.summary(Trace(HOSTILE).end()), "[\x1b\u202e]")

    def test_a_bad_trace_does_not_change_the_status(self) -> None:
        self.assertIn("is not JSON", self.summary("nonsense"))

    def test_a_trace_that_cannot_be_read_back_is_not_taken_for_no_heap(self) -> None:
        self.assertIn("did not reach an ordinary file", self.tenure("run", "--trace", "/dev/null", "true").stderr)

    def test_only_this_runs_traces_are_summed_up(self) -> None:
        self.assertIn("ran for", self.summary(Trace().end(), "--trace", "t[1]*.json"))
        self.assertIn("no collector", self.tenure("run", "--trace", "t[1]*.json", "true").stderr)


main()
