#!/bin/sh
# check_docs.sh BUILD: the docs agree with the code, and the guide's Lisp runs.
set -eu
build=$1

grep '^|' docs/options.md >"$build/documented_options"
"$build/tests/options_page" | diff "$build/documented_options" - || {
    echo "docs/options.md is out of date: run make docs"
    exit 1
}

# expect_in_example PAGE SOURCE...: every line of C in the page is a line of the example.
expect_in_example() {
    page=$1
    shift
    sed 's/^ *//' "$@" >"$build/example_lines"
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    if sed -n '/^```c$/,/^```$/{/^```/d;s/^ *//;p}' "$page" | grep -vxFf "$build/example_lines"; then
        echo "those lines of $page are not in $1"
        exit 1
    fi
}
expect_in_example docs/guide.md examples/lisp/*.[ch]
expect_in_example docs/porting.md examples/porting.c
expect_in_example docs/runtime.md examples/runtime.c

# The reference names every public function and macro.
grep -ohE '\b(tn|TN)_[A-Za-z_]*[A-Za-z]\(' include/tenure.h include/tenure/control.h \
    include/tenure/define.h include/tenure/inspect.h include/tenure/references.h | tr -d '(' |
    grep -v tn_member_must | sort -u | while read -r name; do
    grep -qw "$name" docs/api.md docs/inspecting.md docs/references.md docs/jit.md || { echo "the docs lack $name" && exit 1; }
done

# So does the kit's page, and its types too, as far as the inline paths' own.
sed '/---- The inline paths/q' include/tenure/runtime.h | grep -oE '\b(tn|TN)_[A-Za-z_]*[A-Za-z]\b' |
    grep -vxE 'TN_API|TN_PATH|tn_class_(memory|charge)' | sort -u | while read -r name; do
    grep -qw "$name" docs/runtime.md docs/api.md || { echo "docs/runtime.md lacks $name" && exit 1; }
done

expect() { [ "$1" = "$2" ] || { echo "an example gave $1, not $2" && exit 1; }; }

lisp=$PWD/examples/lisp
cd "$build"
for options in "" "max_heap=1m" "stress=53 verify"; do
    export TENURE_OPTIONS="$options"
    expect "$(examples/lisp <"$lisp/trees.lisp")" "(2 4 8 16 32 64 128 256)"
    expect "$(examples/porting)" 2000
    expect "$(examples/runtime)" "-1 5050 1000 1 1 1"
    rm -f scribbles
    expect "$(prlimit --nofile=64 examples/lisp <"$lisp/weak.lisp")" "(42 . t)"
    expect "$(sort -u scribbles | wc -l)" 3000
done
