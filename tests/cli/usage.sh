#!/bin/sh
# usage.sh BUILD: the command and each subcommand explain themselves, and refuse what they do not know.
set -eu
tenure=$1/bin/tenure

# expect STATUS TEXT ARGUMENT...
expect() {
    status=0
    wanted=$1 text=$2
    shift 2
    output=$("$tenure" "$@" 2>&1) || status=$?
    case $status:$output in
    "$wanted":*"$text"*) ;;
    *) echo "tenure $* gave $status: $output" && exit 1 ;;
    esac
}

expect 0 "tenure $(sed -n 's/^#define TN_VERSION "\(.*\)"/\1/p' include/tenure.h)" --version
expect 0 "Usage: tenure COMMAND" --help
expect 2 "no command"
expect 2 "no command 'hepa'" hepa
"$tenure" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p' | while read -r command; do
    expect 0 "Usage: tenure $command" "$command" --help
    expect 2 "tenure $command --help" "$command" --no-such-option
done
if "$tenure" --help >/dev/full 2>&1; then echo "a failed write went unnoticed" && exit 1; fi
