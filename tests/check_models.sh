#!/bin/sh
# check_models.sh BUILD: Spin finds no fault in each model, and finds each fault that its header lists.
set -eu
models=$PWD/tests/models
mkdir -p "$1/models"
cd "$1/models"

# errors MODEL [DEFINE]: prints how many errors Spin finds. Liveness is checked under weak fairness.
errors() {
    rm -f pan pan.c result
    spin ${2:+"$2"} -a "$models/$1" >/dev/null
    cc -O1 -w -DNFAIR=3 pan.c -o pan
    search=
    ! grep -q '^ltl' "$models/$1" || search='-a -f'
    # shellcheck disable=SC2086 # two flags, or none
    ./pan -m100000 $search >result
    ! grep -q 'max search depth too small' result || { echo "$1: the search was cut short" >&2 && exit 1; }
    sed -n 's/.*errors: //p' result
}

for model in safepoint.pml marking.pml; do
    found=$(errors $model)
    [ "$found" = 0 ] || { cat result && exit 1; }
    grep -o -- '-D[A-Z_]*' "$models/$model" | while read -r fault; do
        [ "$(errors $model "$fault")" = 1 ] || { echo "$model does not catch $fault" && exit 1; }
    done
done
