#!/bin/sh
# check_programs.sh LIBDIR WORK: real programs print the same on Tenure, under `verify`, as on libgc.
set -eu
library=$1
programs=$PWD/tests/libgc/programs
cd "$2"
export HOME="$PWD" CRYSTAL_CACHE_DIR="$PWD/crystal" LC_ALL=C.UTF-8

on_tenure() {
    options=$1
    shift
    LD_LIBRARY_PATH=$library TENURE_OPTIONS="verify log $options" "$@" >output 2>log || { tail log && exit 1; }
    [ "$(grep -c '^tenure: .* full' log)" -ge 5 ] || { echo "$1 hardly collected" && exit 1; }
}

same_on_both() {
    "$@" >expected
    [ -s expected ]
    for options in "" eager; do
        on_tenure "$options" "$@"
        cmp expected output
    done
}

same_on_both guile --no-auto-compile "$programs/words.scm"

seq 3000 | awk '{ print "<h2>" $1 "</h2><table border><tr><td><a href=" $1 ">" $1 * $1 "</a><td>" $1 % 97 "</table>" }' >page.html
same_on_both w3m -dump -cols 100 page.html

c++ -O2 "$programs/strings.cpp" -lgccpp -lgc -o strings
same_on_both ./strings

# The compiler is a client too.
on_tenure "" crystal build --no-debug "$programs/pipeline.cr" -o pipeline
same_on_both ./pipeline
