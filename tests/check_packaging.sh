#!/bin/sh
# check_packaging.sh BUILD: the README's example builds and runs in each way that the README offers.
set -eu
build=$1
source=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/prefix" >/dev/null
# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```c$/,/^```$/{/^```/!p}' README.md >"$work/example.c"
cd "$work"

expect_result() {
    [ "$(TENURE_OPTIONS=verify "$1")" = "42" ] || { echo "$1 gave the wrong result" && exit 1; }
}

library=$(dirname "$(find prefix -name libtenure.a)")
[ -f "$library/tenure/libgc.so.1" ] || { echo "libgc.so.1 was not installed" && exit 1; }
flags=$(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs tenure)
# shellcheck disable=SC2086 # one word for each flag
cc -std=c11 -Wall -Wextra -Wpedantic -Werror example.c $flags -Wl,-rpath,"$work/$library" -o shared
expect_result ./shared

build_with_cmake() {
    mkdir "$1"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(example C)' "$2" \
        'add_executable(example ../example.c)' "target_link_libraries(example $3)" >"$1/CMakeLists.txt"
    cmake -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$work/prefix" --no-warn-unused-cli >/dev/null
    cmake --build "$1/build" >/dev/null
    expect_result "$1/build/example"
}
build_with_cmake found 'find_package(Tenure 0.1 REQUIRED)' Tenure::tenure_static
build_with_cmake fetched "include(FetchContent)
FetchContent_Declare(Tenure SOURCE_DIR $source)
FetchContent_MakeAvailable(Tenure)" Tenure::tenure

sed -n 's/^TN_PATH [^(]*\(tn_[a-z_]*\)(.*/\1/p' "$source/include/tenure.h" | while read -r name; do
    nm -D --defined-only "$library/libtenure.so" | grep -qw "$name" || { echo "$name is not exported" && exit 1; }
    grep -qw "$name" "$source/docs/jit.md" || { echo "docs/jit.md lacks $name" && exit 1; }
done

if { nm -D --defined-only "$library/libtenure.so" && nm -g --defined-only "$library/libtenure.a"; } |
    awk 'NF == 3 { print $3 }' | grep -v '^tn_'; then
    echo "those names are exported, but are not public"
    exit 1
fi
