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

for folder in src/*/; do
    basename "$folder" | grep -qxE "$allowed" || { echo "$folder is in no layer" && exit 1; }
done

if grep -rnE '#include <(sys/|linux/|unistd|signal|time)' src --exclude-dir=os; then
    echo "system headers belong in src/os"
    exit 1
fi

for file in src/*/*.c; do
    grep -qF "\"${file#src/}\"" src/tenure.c src/libgc.c || { echo "no unit includes $file" && exit 1; }
done
