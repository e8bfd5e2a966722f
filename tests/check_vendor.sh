#!/bin/sh
# The pair of files that tools/vendor writes is all that a program needs.
set -eu
# shellcheck source=tests/packaging_support.sh
. tests/packaging_support.sh

"$source/tools/vendor" .
for file in tenure.c tenure.h; do
    head -n 1 $file | grep -qF "Tenure $version," || fail "$file lacks the version"
    sed -n 's/^ \* \?//p' $file | sed -n "2,$(($(wc -l <"$source/LICENSE") + 1))p" | cmp - "$source/LICENSE"
done

strict="-Wall -Wextra -Wpedantic -Werror"
use_the_pair() { sed -E 's|<tenure(/runtime)?\.h>|"tenure.h"|' "$1" >"$2"; }
use_the_pair example.c main.c
use_the_pair "$source/examples/runtime.c" kit.c
use_the_pair "$source/tests/test_header.cpp" header.cpp

# shellcheck disable=SC2086 # one word for each flag
{
    cc -O2 $strict -c tenure.c
    cc -O2 $strict main.c tenure.o -pthread -o example
    cc -O2 $strict kit.c tenure.o -pthread -o kit
    c++ $strict header.cpp tenure.o -pthread -o header
    gcc -std=c11 $strict -fsyntax-only tenure.c
    clang $strict -fsyntax-only tenure.c
    clang -std=c11 $strict -fPIC -shared -DTN_EXPORT tenure.c -pthread -o exporting.so
}
cc "$source/tests/jit_client.c" tenure.o -pthread -o jit
expect_result ./example
[ "$(TENURE_OPTIONS="verify stress=53" ./kit)" = "-1 5050 1000 1 1 1" ] || fail "the kit gave the wrong result"
./header
./jit

public_names >public
defined -g tenure.o | diff public - || fail "tenure.c does not define exactly the public functions"
defined -D exporting.so | diff public - || fail "TN_EXPORT does not export exactly the public functions"

# A plugin keeps to its own copy, though its host exports functions of the same names.
gcc -fPIC -shared -Dmain=plugin_main main.c tenure.c -pthread -o plugin.so
[ "$(defined -D plugin.so)" = plugin_main ] || fail "a plugin exports its copy of Tenure"
cc -x c - -x none -rdynamic ./plugin.so -o host <<'END'
int plugin_main(void);
void *tn_heap_create(void) { return 0; }
int main(void) { plugin_main(); }
END
expect_result ./host
