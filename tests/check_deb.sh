#!/bin/sh
# The Debian package is well formed, and its files work when it is unpacked.
set -eu
# shellcheck source=tests/packaging_support.sh
. tests/packaging_support.sh

cmake -S "$source" -B build -DCMAKE_INSTALL_PREFIX=/usr -DTENURE_BUILD_JVM=OFF \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG= >/dev/null
(umask 077 && cmake --build build --target package >/dev/null)
package=build/tenure_${version}_$(dpkg --print-architecture).deb
dpkg -x "$package" root
dpkg -e "$package" control
library=$work/root/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)

grep -qE '^Depends: libc6 \(>= [0-9.]+\), libyajl2 \(>= [0-9.]+\)$' control/control || fail "wrong dependencies"
grep -qx 'activate-noawait ldconfig' control/triggers || fail "there is no trigger for ldconfig"
(cd root && find usr -type f -exec md5sum {} +) | sort >sums
sort control/md5sums | diff sums - || fail "md5sums is wrong"
[ -z "$(find root/usr ! -perm -o=r)" ] || fail "the builder's umask has hidden files from users"
cmp root/usr/share/doc/tenure/copyright "$source/LICENSE"
zcat root/usr/share/doc/tenure/changelog.gz | cmp - "$source/CHANGELOG.md"
zcat root/usr/share/man/man1/tenure.1.gz | cmp - "$source/cli/tenure.1"

run_with_pkg_config "$library"
run_with_cmake found "find_package(Tenure $version EXACT REQUIRED)" Tenure::tenure -DCMAKE_PREFIX_PATH="$work/root/usr"

# The replacement for libgc is out of the way of the dynamic linker and of dpkg, until it is asked for.
[ "$(find "$work/root" -name 'libgc.so*')" = "$library/tenure/libgc.so.1" ] || fail "libgc.so.1 is misplaced"
[ "$(cat control/shlibs)" = "libtenure 0 tenure (>= $version)" ] || fail "shlibs is wrong"
cc -x c - -lgc -o client <<'END'
#include <gc.h>
int main(void) { return !GC_MALLOC(1); }
END
root/usr/bin/tenure run -- env LD_DEBUG=libs ./client 2>log
grep -qF "calling init: $library/tenure/libgc.so.1" log || fail "tenure run did not use the package's libgc.so.1"
