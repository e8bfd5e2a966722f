#!/bin/sh
# check_workloads.sh BUILD: each workload gives its checksum on the library that users get.
set -eu
XDG_CACHE_HOME=$1 exec bench/compare --backend bench/c/mem_tenure.h --cflags=-Iinclude \
    --libs="$1/libtenure.a" --peers none --heap 2x --runs 1 --warmup 0.01 --timeout 300
