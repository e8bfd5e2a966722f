#!/bin/sh
# check_models.sh BUILD [MODEL...]: Spin finds no fault in each model, and finds each fault that the model
# lists. The code that the models quote is still in the source.
set -eu
source=$PWD
mkdir -p "$1/models"
cd "$1/models"
shift
[ $# != 0 ] || set -- "$source"/tests/models/*.pml

fail() { echo "$*" >&2 && exit 1; }

sed -En 's,.*/\* ((src|include|jvm)/[^ :]*): (.*) \*/$,\1 \3,p' "$source"/tests/models/* | while read -r file code; do
    grep -qF -- "$code" "$source/$file" || fail "a model in tests/models describes code that $file no longer has: $code"
done

# errors FAULT: prints how many errors Spin finds. A search that outgrows its bounds has found nothing.
errors() {
    # shellcheck disable=SC2086 # two flags, or none
    FAULT=$1 ./pan -m100000 -w20 -n $search >result
    ! grep -E 'max search depth too small|invalid array index|VECTORSZ|out of memory' result >&2 ||
        fail "$model: the search was cut short"
    sed -n 's/.*errors: //p' result
}

for model; do
    rm -f pan pan.c
    spin -a "$model" >result || fail "$(cat result)"
    # Liveness is checked under weak fairness. Only that search is long enough to repay the optimiser.
    search='' flags='-O0 -DSAFETY'
    ! grep -q '^ltl' "$model" || search='-a -f' flags='-O1 -DNFAIR=3'
    # shellcheck disable=SC2086 # two flags
    cc -w $flags pan.c -o pan
    [ "$(errors 0)" = 0 ] || fail "$model: $(cat result)"

    faults=$(sed -n '/^mtype = {/,/^}/s/^ *\([A-Z_]*\),.*/\1/p' "$model" | tac)
    [ -n "$faults" ] || fail "$model lists no fault"
    number=0
    for fault in $faults; do
        number=$((number + 1))
        [ "$(errors $number)" = 1 ] || fail "$model does not catch $fault"
    done
    echo "${model##*/}: sound, and $number faults found"
done
