#!/bin/sh
# snapshot.sh BUILD OBJECTS: times the writing of a snapshot by Tenure and by Node, and the analysis of
# Tenure's by `tenure heap` and by memlab. Peak memory is the whole process's, heap included.
set -eu
build=$1
objects=$2
work=$(mktemp -d "$build/snapshots.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
export NODE_OPTIONS=--max-old-space-size=20000

# Each of these leaves its figures in $seconds and $kib.
measure() {
    env time --format '%e %M' --output "$work/usage" "$@" >"$work/output"
    read -r seconds kib <"$work/usage"
}

# A writer times itself, to leave out the building of its graph.
measure_writer() {
    measure "$@"
    read -r seconds <"$work/output"
}

row() { printf '%-22s %8.2f s %8d MiB' "$1" "$seconds" $((kib / 1024)); }

our_row() {
    row "$1" && echo
    ours="$seconds $kib"
}

their_row() {
    row "$1"
    echo "$ours $seconds $kib" |
        awk '{ printf "   %.1fx the time, %.1fx the memory\n", $3 / ($1 > 0 ? $1 : 0.01), $4 / $2 }'
}

echo "A snapshot of $objects objects:"
measure_writer "$build/snapshot" "$objects" "$work/tenure.heapsnapshot"
our_row "written by Tenure"
measure_writer node bench/snapshot.js "$objects" "$work/node.heapsnapshot"
their_row "written by Node"
rm "$work/node.heapsnapshot"

measure "$build/bin/tenure" heap "$work/tenure.heapsnapshot"
our_row "read by tenure heap"
measure node bench/memlab.js "$build/memlab" "$work/tenure.heapsnapshot"
their_row "read by memlab"
