#!/bin/sh
# compare.sh TENURE_JVM JDK CLASSES SOURCE: the program prints the same and ends with the same status
# on tenure-jvm as on java, both plainly and under `verify` and `stress`.
#
# If its first line is a comment such as `// -Xmx16m stress=5000`, that gives options for both VMs and
# how often to collect. Each run starts in an empty folder, with nothing on its standard input.
set -euf
jvm=$1 java=$2/bin/java classes=$3 source=$4
program=$(basename "$source" .java)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset TENURE_OPTIONS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS
export LC_ALL=C.UTF-8

flags='' stress=stress=19997
settings=$(sed -n '1s|^// ||p' "$source")
for word in $settings; do
    case $word in
    -[XDe]*) flags="$flags $word" ;;
    stress=*) stress=$word ;;
    esac
done

# run NAME VM...
run() {
    name=$1 status=0
    shift
    mkdir "$work/$name"
    # shellcheck disable=SC2086 # $flags is a list
    (cd "$work/$name" && exec timeout -s KILL "${TEST_SECONDS:-180}" "$@" $flags -cp "$classes" "$program") \
        </dev/null >"$work/$name.out" 2>"$work/$name.err" || status=$?
    echo "exit status $status" >>"$work/$name.out"
}

matches_java() {
    run "$@"
    diff -a -U 1 --label java --label "$*" "$work/java.out" "$work/$1.out" && return
    head -n 40 "$work/$1.err"
    return 1
}

# Compiled code would drop dead locals and stack traces at moments of its own.
run java "$java" -Xint -XX:+UseSerialGC -XX:-UsePerfData
if [ "$(wc -l <"$work/java.out")" -lt 2 ]; then
    echo "$program printed nothing on java"
    cat "$work/java.err"
    exit 1
fi
matches_java plain "$jvm"
matches_java stressed env TENURE_OPTIONS="verify $stress" "$jvm"
