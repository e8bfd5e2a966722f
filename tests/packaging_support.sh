# shellcheck shell=sh
# Sourced by the checks of packaging. It moves from the checkout, $source, to an empty folder outside
# it, $work, and puts the README's example there as example.c.
source=$PWD
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```c$/,/^```$/{/^```/!p}' "$source/README.md" >example.c
version=$(sed -n 's/^#define TN_VERSION "\(.*\)"/\1/p' "$source/include/tenure.h")

fail() {
    echo "$*"
    exit 1
}

expect_result() {
    [ "$(TENURE_OPTIONS=verify "$@")" = 42 ] || fail "$* gave the wrong result"
}

# defined NM_FLAG FILE: the global names that the file defines, without their versions.
defined() {
    nm --defined-only --without-symbol-versions "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | sort
}

# The functions that the headers promise as symbols.
public_names() {
    cc -E -P -DTN_API=@ -DTN_PATH=@ -I"$source/include" "$source/include/tenure/runtime.h" | tr '\n' ' ' |
        grep -oP '@[^@]*?\Ktn_\w+(?=\()' | sort -u
}

# run_with_pkg_config LIBDIR
run_with_pkg_config() {
    flags=$(PKG_CONFIG_LIBDIR=$1/pkgconfig pkg-config --cflags --libs "tenure = $version")
    # shellcheck disable=SC2086 # one word for each flag
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror example.c $flags -Wl,-rpath,"$1" -o shared
    expect_result ./shared
}

# run_with_cmake FOLDER LINES_THAT_GET_TENURE TARGET CMAKE_FLAG
run_with_cmake() {
    mkdir "$1"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(example C)' "$2" \
        'add_executable(example ../example.c)' "target_link_libraries(example $3)" >"$1/CMakeLists.txt"
    cmake -S "$1" -B "$1/build" "$4" >/dev/null
    cmake --build "$1/build" >/dev/null
    expect_result "$1/build/example"
}
