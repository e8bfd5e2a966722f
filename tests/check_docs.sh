#!/bin/sh
# check_docs.sh BUILD: the docs agree with the code, and the guide's Lisp runs.
set -eu
build=$1

grep '^|' docs/options.md >"$build/documented_options"
"$build/tests/options_page" | diff "$build/documented_options" - || {
    echo "docs/options.md is out of date: run make docs"
    exit 1
}

# Every line of C in the guide is a line of the example.
sed 's/^ *//' examples/lisp/*.[ch] >"$build/example_lines"
# shellcheck disable=SC2016 # the backquotes are Markdown's
if sed -n '/^```c$/,/^```$/{/^```/d;s/^ *//;p}' docs/guide.md | grep -vxFf "$build/example_lines"; then
    echo "those lines of docs/guide.md are not in examples/lisp"
    exit 1
fi

# The reference names every public function and macro.
grep -ohE '\b(tn|TN)_[A-Za-z_]*[A-Za-z]\(' include/tenure.h include/tenure/define.h | tr -d '(' |
    grep -v tn_member_must | sort -u | while read -r name; do
    grep -qw "$name" docs/api.md || { echo "docs/api.md lacks $name" && exit 1; }
done

for options in "" "max_heap=1m" "stress=53 verify"; do
    result=$(TENURE_OPTIONS=$options "$build/examples/lisp" <examples/lisp/trees.lisp)
    [ "$result" = "(2 4 8 16 32 64 128 256)" ] || { echo "lisp gave $result" && exit 1; }
done
