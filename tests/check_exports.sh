#!/bin/sh
# check_exports.sh BUILD: the libraries export the public functions and nothing else, and programs
# that were linked against a past release still get what they expect.
set -eu
# shellcheck source=tests/packaging_support.sh
. tests/packaging_support.sh
build=$1

public_names >public
defined -D "$build/libtenure.so" | diff public - || fail "src/exports.map must list exactly the public functions"
defined -g "$build/libtenure.a" | diff public - || fail "libtenure.a must define exactly the public functions"

sed -n 's/^TN_PATH [^(]*\(tn_[a-z_]*\)(.*/\1/p' "$source/include/tenure.h" | while read -r name; do
    grep -qw "$name" "$source/docs/jit.md" || fail "docs/jit.md lacks $name"
done

# expect_released NODE CHECKSUM: of the names in the node. Each release adds a line.
expect_released() {
    names=$(nm -D --defined-only "$build/libtenure.so" | sed -n "s/.* \(.*\)@@$1\$/\1/p" | LC_ALL=C sort)
    [ "$(echo "$names" | cksum)" = "$2" ] || fail "$1 is released, so it can neither lose nor gain a function"
}
expect_released TENURE_0.1 "4094244420 2489"

# Programs allocate these, or their inline paths reach past them, so each size is part of the ABI.
for each in options:96 field:80 layout:80 collection:32 stats:408 state:184 buffer:32 names:32 class:96 \
    class_layout:72 area_stats:40 frame:56 frame_map:16 alarm:4 counted:24; do
    echo "_Static_assert(sizeof(tn_${each%:*}) == ${each#*:}, \"the size of tn_${each%:*} is released\");"
done >sizes.c
echo '_Static_assert(offsetof(tn_thread, buffers) == 40, "the layout of tn_thread is released");' >>sizes.c
cc -fsyntax-only -I"$source/include" -include tenure/runtime.h sizes.c

# The library of 0.1.0 had no versions, so its programs ask for none.
sed 's/.*/void &(void) {}/' public | cc -x c - -shared -fPIC -Wl,-soname,libtenure.so.0 -o unversioned.so
cc -I"$source/include" example.c unversioned.so -o old
expect_result env LD_LIBRARY_PATH="$build" LD_BIND_NOW=1 ./old

if readelf -V "$build/tenure/libgc.so.1" | grep 'Version definition'; then
    fail "libgc.so.1 has symbol versions, which the real one lacks"
fi
