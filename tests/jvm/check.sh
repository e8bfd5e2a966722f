#!/bin/sh
# check.sh TENURE_JVM JDK CLASSES CHECK: what tenure-jvm must do that is no comparison with java.
set -eu
jvm=$1 jdk=$2 classes=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset TENURE_OPTIONS CLASSPATH

fail() {
    echo "$*"
    exit 1
}

# expect STATUS TEXT ARGUMENT...: tenure-jvm ends with that status, and prints that text somewhere.
expect() {
    wanted=$1 text=$2 status=0
    shift 2
    "$jvm" "$@" >"$work/out" 2>&1 || status=$?
    if [ "$status" != "$wanted" ] || ! grep -q -F -e "$text" "$work/out"; then
        fail "tenure-jvm $*: expected status $wanted and \"$text\", but got $status and: $(cat "$work/out")"
    fi
}

# A leak of 100 bytes a class would be 9 MB. The heap has a limit, so that both runs reach it.
flat_memory() {
    few=$("$jvm" -Xmx8m -cp "$classes" ManyClasses 10000)
    many=$("$jvm" -Xmx8m -cp "$classes" ManyClasses 100000)
    echo "peak resident KiB: $few with 10,000 classes, and $many with 100,000"
    [ "$many" -lt $((few + 8192)) ] || fail "memory grows with the number of classes"
}

# temporaries OPTION: sets $collections to the number during the loop, and $grown to the heap's growth.
temporaries() {
    "$jvm" -Xmx16m -verbose:gc "$1" -cp "$classes" Temporaries >"$work/out" 2>"$work/log"
    [ "$(sed -n 1p "$work/out")" = 5999997000000 ] || fail "$1: wrong sum: $(cat "$work/out")"
    grown=$(sed -n 2p "$work/out")
    collections=$(sed '1,/the loop starts/d' "$work/log" | wc -l)
    echo "$1: $collections collections, and $grown bytes more in use"
}

frame_allocation() {
    temporaries -XX:+DoEscapeAnalysis
    if [ "$collections" -gt 0 ] || [ "$grown" -gt 65536 ]; then fail "the loop allocates on the heap"; fi
    temporaries -XX:-DoEscapeAnalysis
    [ "$collections" -gt 0 ] || fail "the loop does not use the heap without the analysis"
}

costly_code() {
    for shape in maps targets passes handlers depth; do
        expect 1 "VerifyError: The method is too complex" -cp "$classes" CostlyCode $shape
    done
    expect 0 "it returned" -cp "$classes" CostlyCode locals
}

jar() {
    echo "from the jar" >"$work/note.txt"
    "$jdk/bin/jar" --create --file "$work/packed.jar" -C "$classes" Echo.class -C "$work" note.txt
    "$jdk/bin/jar" --create --no-compress --file "$work/stored.jar" -C "$classes" Echo.class
    head -c 300 "$work/packed.jar" >"$work/cut.jar"
    expect 0 "from the jar" -Dresource=note.txt -cp "$work/packed.jar" Echo
    expect 0 "[a] null false" -cp "$work/absent.jar:$work:$work/stored.jar" Echo a
    expect 1 "Could not find or load main class Echo" -cp "$work/cut.jar" Echo
    mkdir "$work/lib"
    echo "Class-Path: ../stored.jar" >"$work/manifest"
    "$jdk/bin/jar" --create --manifest "$work/manifest" --file "$work/lib/pointer.jar" -C "$work" note.txt
    expect 0 "[a] null false" -cp "$work/lib/pointer.jar" Echo a
    cp "$work/packed.jar" "$work/lib"
    expect 0 "from the jar" -Dresource=note.txt -cp "$work/absent/*:$work/lib/*" Echo
    (cd "$work/lib" && expect 0 "[a] null false" -cp "*" Echo a)
}

command_line() {
    expect 0 "[a b, , -Xmx1] x=y true" -ea -Dword=x=y -Xmx64m -Xss512k -XX:MaxGCPauseMillis=5 -cp "$classes" Echo "a b" "" -Xmx1
    (cd "$classes" && expect 0 "[] null false" Echo)
    (export CLASSPATH="$classes" && expect 0 "[] null false" Echo)
    expect 0 "Usage: tenure-jvm" --help
    expect 0 "on the class library in" --version
    expect 1 "Usage: tenure-jvm"
    expect 1 "unknown option -Xfast" -Xfast Echo
    expect 1 "-cp needs a class path" -cp
    expect 1 "-Xmx12q: expected a size" -Xmx12q Echo
    expect 1 "-Xmx: expected a size" -Xmx Echo
    expect 1 "-Xmx99999999999999999999g: it must be from" -Xmx99999999999999999999g Echo
    expect 1 "-Xss1k: it must be from" -Xss1k Echo
    expect 1 "expected a whole number" -XX:MaxGCPauseMillis=1k Echo
    expect 1 "OutOfMemoryError: Metaspace" -XX:MaxMetaspaceSize=1m -cp "$classes" Echo
    expect 1 "Could not find or load main class Absent" -cp "$classes" Absent
    expect 1 "Check has no method" -cp "$classes" Check
    cp "$classes/Echo.class" "$work/Renamed.class"
    expect 1 "wrong name: Echo" -cp "$work" Renamed
    head -c 100 "$classes/Echo.class" >"$work/Echo.class"
    expect 1 "ClassFormatError" -cp "$work" Echo
    (export TENURE_JAVA_HOME="$work" && expect 1 "$work" -cp "$classes" Echo)
}

workload() {
    checksum=$(sed -n 's/.*"graph".*"checksum": "\([0-9a-f]*\)".*/\1/p' bench/workloads.json)
    expect 0 "graph checksum=$checksum " -cp "$classes" Graph
}

case $4 in
flat_memory) flat_memory ;;
frame_allocation) frame_allocation ;;
costly_code) costly_code ;;
jar) jar ;;
command_line) command_line ;;
workload) workload ;;
*) fail "no such check: $4" ;;
esac
