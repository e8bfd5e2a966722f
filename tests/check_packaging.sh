#!/bin/sh
# check_packaging.sh BUILD: the README's example runs from an installed tree, and from FetchContent.
set -eu
# shellcheck source=tests/packaging_support.sh
. tests/packaging_support.sh

grep -qxF "## $version" "$source/CHANGELOG.md" || fail "CHANGELOG.md lacks $version"

cmake --install "$1" --prefix "$work/prefix" >/dev/null
library=$(dirname "$(find "$work/prefix" -name libtenure.a)")
[ -f "$library/tenure/libgc.so.1" ] || fail "libgc.so.1 was not installed"
run_with_pkg_config "$library"
run_with_cmake found 'find_package(Tenure 0.1 REQUIRED)' Tenure::tenure_static -DCMAKE_PREFIX_PATH="$work/prefix"

git init -q --bare -b main tenure.git
snapshot() { git -C "$source" --git-dir="$work/tenure.git" --work-tree=. -c user.name=test -c user.email= "$@"; }
snapshot add --all
snapshot commit -q --no-gpg-sign -m "The working tree"
run_with_cmake fetched "include(FetchContent)
FetchContent_Declare(Tenure GIT_REPOSITORY file://$work/tenure.git GIT_TAG main)
FetchContent_MakeAvailable(Tenure)" Tenure::tenure -DCMAKE_BUILD_TYPE=Debug
[ -z "$(find fetched -name 'libgc.so*')" ] || fail "a project that fetches Tenure built libgc.so.1"
