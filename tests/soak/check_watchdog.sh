#!/usr/bin/env bash
# check_watchdog.sh SOAK: a soak that crashes or hangs fails, and gives a command that works.
set -euo pipefail
soak=$1
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -r "$TMPDIR"' EXIT

# interrupt SIGNAL CAUSE: signals the worker once a round has made its folder.
interrupt() {
    rm -rf "$TMPDIR"/tenure-round.*
    "$soak" --seed 5 --steps 2000 --patience 2 >"$TMPDIR/log" 2>&1 &
    until compgen -G "$TMPDIR/tenure-round.*" >/dev/null; do sleep 0.01; done
    kill "-$1" "$(tr -d ' ' <"/proc/$!/task/$!/children")"
    if wait $!; then exit 1; fi
    grep "The soak failed: $2" "$TMPDIR/log"
}
interrupt STOP "it hung"
interrupt KILL "Killed"

read -r -a arguments < <(sed -n 's/^To repeat.* \(--seed 5 --round \)/\1/p' "$TMPDIR/log")
"$soak" "${arguments[@]}" --seconds 0 | grep '^1 rounds'
("$soak" --seconds soon 2>&1 || true) | grep 'needs a whole number'
