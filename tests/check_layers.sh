#!/bin/sh
# Each folder of src/ includes only itself and those before it, and only os/ makes system calls.
set -eu

allowed=
for layer in os base heap policy threads collect inspect cycle api libgc; do
    allowed="$allowed${allowed:+|}$layer"
    if grep -n '#include "' src/$layer/* | grep -vE "#include \"($allowed)/"; then
        echo "src/$layer uses a later layer"
        exit 1
    fi
done

if grep -n '#include "' src/runtime/* | grep -v -e '#include "runtime/' -e '#include "os/races.h'; then
    echo "the runtime kit must use only the public headers, and os/races.h"
    exit 1
fi

for folder in src/*/; do
    basename "$folder" | grep -qxE "$allowed|runtime" || { echo "$folder is in no layer" && exit 1; }
done

if grep -rnE '#include <(sys/|linux/|unistd|signal|time)' src --exclude-dir=os; then
    echo "system headers belong in src/os"
    exit 1
fi

for file in src/*/*.c; do
    grep -qF "\"${file#src/}\"" src/*.c || { echo "no unit includes $file" && exit 1; }
done
