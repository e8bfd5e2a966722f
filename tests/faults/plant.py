#!/usr/bin/env python3
"""Plants each fault of faults.toml in a copy of the source, and fails if the suites let one pass."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
TABLE = Path(__file__).with_name("faults.toml")


class Failure(Exception):
    """Something other than a surviving fault went wrong."""


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    text: str
    suite: str
    planted: str = ""


def read_faults() -> list[Fault]:
    """Every fault in the table, each of which still applies to the source."""
    faults = [Fault(name, **rest) for name, rest in tomllib.loads(TABLE.read_text()).items()]
    stale = []
    for fault in faults:
        path = ROOT / fault.file
        count = path.read_text().count(fault.text) if path.exists() else 0
        if count != 1:
            stale.append(f"{fault.name}: its text is in {fault.file} {count} times, not once")
        if not (ROOT / "tests" / f"{program_of(fault.suite)}.c").exists():
            stale.append(f"{fault.name}: there is no suite {fault.suite}")
    if stale:
        raise Failure("\n".join([f"{TABLE} is out of date:", *stale]))
    return faults


def program_of(suite: str) -> str:
    return suite.removesuffix("_stressed")


def run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Scratch:
    """A copy of the source and its build, which last from one run to the next."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.source, self.build, self.jobs = folder / "source", folder / "build", jobs
        self.sound: set[str] = set()
        self.copy_source()
        run(
            "cmake",
            "-S",
            self.source,
            "-B",
            self.build,
            "-DCMAKE_BUILD_TYPE=RelWithDebInfo",
            "-DTENURE_BUILD_TESTS=ON",
            "-DTENURE_BUILD_JVM=OFF",
        )
        listed = re.findall(
            r": (test_\w+)$", run("ctest", "--test-dir", self.build, "-N"), re.MULTILINE
        )
        self.suites = [
            each for each in listed if (ROOT / "tests" / f"{program_of(each)}.c").exists()
        ]

    def copy_source(self) -> None:
        """Writes only what differs, so that only that is built again."""
        names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(
            "\0"
        )
        wanted = {self.source / name: ROOT / name for name in names if (ROOT / name).is_file()}
        for copy in list(self.source.rglob("*")):
            if copy.is_file() and copy not in wanted:
                copy.unlink()
        for copy, original in wanted.items():
            if not copy.exists() or copy.read_bytes() != original.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(original.read_bytes())
                copy.chmod(original.stat().st_mode)

    @contextmanager
    def planted(self, fault: Fault) -> Iterator[None]:
        path = self.source / fault.file
        sound = path.read_text()
        path.write_text(sound.replace(fault.text, fault.planted))
        try:
            yield
        finally:
            path.write_text(sound)

    def failure_of(self, suite: str) -> str | None:
        """Builds and runs a suite. Gives the test that failed, if one did."""
        run(
            "cmake",
            "--build",
            self.build,
            "--target",
            program_of(suite),
            "--parallel",
            str(self.jobs),
        )
        done = subprocess.run(
            [
                "ctest",
                "--test-dir",
                self.build,
                "--tests-regex",
                f"^{suite}$",
                "--no-tests=error",
                "--output-on-failure",
            ],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if not done.returncode:
            return None
        begun = re.findall(r"\[ RUN +\] (\w+)", done.stdout)
        passed = re.findall(r"\[ +(?:OK|SKIPPED) +\] (\w+)", done.stdout)
        failed = [test for test in begun if test not in passed]
        if not failed:
            raise Failure(f"{suite} failed outside its tests:\n{done.stdout}{done.stderr}")
        return f"{failed[0]}{' (hung)' if 'has hung' in done.stdout else ''}"

    def expect_sound(self, suite: str) -> None:
        if suite not in self.sound and (test := self.failure_of(suite)):
            raise Failure(f"{suite} fails in {test} with no fault planted")
        self.sound.add(suite)

    def catcher_of(self, fault: Fault, suites: list[str]) -> str | None:
        """The first test of these suites that fails with the fault planted."""
        for suite in suites:
            self.expect_sound(suite)
        with self.planted(fault):
            for suite in suites:
                if test := self.failure_of(suite):
                    return f"{suite}: {test}"
        return None


def plant_all(faults: list[Fault], scratch: Scratch) -> None:
    for fault in faults:
        scratch.expect_sound(fault.suite)
    survivors = 0
    # Those in headers come together, since taking one out costs as much as putting the next in.
    for fault in sorted(faults, key=lambda each: each.file.endswith(".h")):
        catcher = scratch.catcher_of(fault, [fault.suite])
        if not catcher:
            print(f"{fault.name} passed {fault.suite}; trying the other suites", flush=True)
            others = [each for each in scratch.suites if each != fault.suite]
            catcher = scratch.catcher_of(fault, others)
        survivors += not catcher
        print(f"{fault.name:52}{catcher or 'SURVIVED'}", flush=True)
    if survivors:
        raise Failure(f"{survivors} of {len(faults)} faults survived")
    print(f"All {len(faults)} faults were caught.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="plant only these")
    parser.add_argument("--check", action="store_true", help="only check that each fault applies")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for building")
    arguments = parser.parse_args()
    faults = read_faults()
    if unknown := set(arguments.names) - {fault.name for fault in faults}:
        raise Failure(f"no such fault in {TABLE}: {', '.join(sorted(unknown))}")
    if not arguments.check:
        chosen = [fault for fault in faults if fault.name in arguments.names] or faults
        plant_all(chosen, Scratch(ROOT / "build/faults", arguments.jobs))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"plant.py: {failure}")
