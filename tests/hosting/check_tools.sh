#!/bin/sh
# check_tools.sh BUILD TOOL: programs on the ordinary libraries work under the tool with no report, and
# it still reports their real mistakes.
set -eu
build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ASAN_OPTIONS=detect_stack_use_after_return=1 UBSAN_OPTIONS=halt_on_error=1
export LD_LIBRARY_PATH="$build:$build/tenure"

# compile COMPILER FLAG...
compile() {
    "$@" -g -D_GNU_SOURCE -Iinclude tests/hosting/checked_native.c -L"$build" -ltenure -pthread -o "$work/native"
    "$@" -g tests/hosting/checked_libgc.c -lgc -pthread -o "$work/libgc"
}

fail() {
    cat "$work/said"
    echo "$*"
    exit 1
}

expect_silence() {
    "$@" >"$work/said" 2>&1 || fail "$* failed"
    [ "$(cat "$work/said")" = finished ] || fail "$* had something to report"
}

# expect_text TEXT COMMAND...
expect_text() {
    text=$1
    shift
    "$@" >"$work/said" 2>&1 || true
    grep -q "$text" "$work/said" || fail "$* did not say $text"
}

# check_memory REPORT_OF_USE REPORT_OF_LEAK [COMMAND...]
check_memory() {
    use=$1 leak=$2
    shift 2
    for program in "$work/native" "$work/libgc"; do
        expect_silence "$@" "$program"
        expect_text "$use" "$@" "$program" use_small
        expect_text "$use" "$@" "$program" use_large
        expect_text "$leak" "$@" "$program" leak
    done
}

case $2 in
address)
    for compiler in gcc "clang -mllvm -disable-lsr"; do
        # shellcheck disable=SC2086 # a command and its flags
        compile $compiler -O1 -fsanitize=address,undefined
        check_memory use-after-poison "77777 byte(s) leaked"
        TENURE_OPTIONS="eager verify" expect_silence "$work/native"
    done
    ;;
thread)
    for compiler in gcc "clang -mllvm -disable-lsr"; do
        # shellcheck disable=SC2086 # a command and its flags
        compile $compiler -O1 -fsanitize=thread
        for program in "$work/native" "$work/libgc"; do
            expect_silence "$program"
            TENURE_OPTIONS="eager gc_threads=2" expect_silence "$program"
            expect_text "data race" "$program" race
        done
    done
    ;;
valgrind)
    compile gcc -O1 -DROUNDS=2
    check_memory "Invalid read" "77,777 bytes in 1 blocks are definitely lost" \
        valgrind -q --fair-sched=yes --leak-check=full --error-exitcode=1
    ;;
gdb)
    compile gcc -O0
    for program in "$work/native" "$work/libgc"; do
        expect_text "exited normally" gdb -nx -batch -ex run "$program"
    done
    ;;
esac
