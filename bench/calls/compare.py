#!/usr/bin/env python3
"""Times each call through the static library, the shared one, Tenure's libgc.so.1 and the real libgc."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def build(libraries: Path) -> dict[str, Path]:
    """A program for each way to call, by the heading of its column."""
    ways = {
        "static": ("native.c", f"{libraries}/libtenure.a"),
        "shared": ("native.c", f"{libraries}/libtenure.so", f"-Wl,-rpath,{libraries}"),
        "drop-in": ("libgc.c", f"{libraries}/tenure/libgc.so.1", f"-Wl,-rpath,{libraries}/tenure"),
        "libgc": ("libgc.c", "-lgc"),
    }
    programs = {way: libraries / f"calls-{way}" for way in ways}
    for way, (source, *libs) in ways.items():
        subprocess.run(["cc", "-O2", "-pthread", f"-I{HERE.parents[1]}/include", HERE / source, *libs,
                        "-o", programs[way]], check=True)
    return programs


def output_of(*command: Path | str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def measure(programs: dict[str, Path], call: str, count: int, runs: int) -> dict[str, float]:
    """Medians. The programs take turns, and the first turn is a warm-up."""
    turns = [{way: float(output_of(program, call, str(count))) for way, program in programs.items()}
             for _ in range(1 + runs)]
    return {way: statistics.median(turn[way] for turn in turns[1:]) for way in programs}


def format_time(nanoseconds: float) -> str:
    return f"{nanoseconds:.1f}" if nanoseconds < 100 else f"{nanoseconds:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the folder that Tenure was built in")
    parser.add_argument("--only", default="", metavar="TEXT", help="the calls whose names contain this")
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 20_000_000],
                        help="how often to make a call; slow ones are made less often (%(default)s)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each (%(default)s)")
    args = parser.parse_args()
    if min(args.runs, *args.counts) < 1:
        parser.error("--runs and --counts must be at least 1")
    programs = build(args.libraries.resolve())
    offered = {way: output_of(program).splitlines() for way, program in programs.items()}
    calls = dict.fromkeys(call for names in offered.values() for call in names if args.only in call)
    if not calls:
        parser.error(f"no call has {args.only!r} in its name")

    print("Nanoseconds for each, in runs of", " / ".join(f"{count:,}" for count in args.counts), end="\n\n")
    print("| Call |", " | ".join(programs), "|\n|---" + "|--:" * len(programs) + "|")
    for call in calls:
        able = {way: program for way, program in programs.items() if call in offered[way]}
        times = [measure(able, call, count, args.runs) for count in args.counts]
        cells = (" / ".join(format_time(each[way]) for each in times if way in each) for way in programs)
        print(f"| {call} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
