#!/bin/sh
# check_interface.sh LIBDIR WORK: the library exports what libgc does, with the same types and sizes.
set -eu

exports() {
    nm -D -S --defined-only "$1" |
        awk '{ name = $NF; kind = $(NF - 1); print name, kind == "T" ? "function" : NF == 4 ? $2 : "" }' | sort
}
exports "$(cc -print-file-name=libgc.so.1)" >"$2/libgc_exports"
exports "$1/libgc.so.1" | diff "$2/libgc_exports" -
readelf -d "$1/libgc.so.1" | grep -qF 'soname: [libgc.so.1]'

# With libgc's headers in place of abi.h, a function or variable of another type does not compile.
headers=
for header in gc gc_mark gc_typed gc_gcj gc_inline gc_disclaim javaxfc; do
    headers="$headers -include gc/$header.h"
done
# shellcheck disable=SC2086 # one word for each flag
cc -fsyntax-only -w -D_GNU_SOURCE -DGC_THREADS -DGC_NO_THREAD_REDIRECTS $headers -Iinclude -Isrc src/libgc.c
