#!/bin/sh
# Usage: run.sh BUILT SECONDS SEED TARGET...
# Runs each target that is in the folder BUILT. It leaves its log there, and any input that fails.
set -eu
here=$(dirname "$0")
built=$1 seconds=$2 seed=$3
shift 3

passed=0 failed=0
for target; do
    found=$built/$target.corpus
    rm -rf "$found"
    mkdir "$found"
    seeds=$here/seeds/$target
    if "$built/$target" -seed="$seed" -max_total_time="$seconds" -max_len=4096 -timeout=20 \
        -dict="$here/$target.dict" -artifact_prefix="$built/$target-" -print_funcs=0 \
        "$found" "$seeds" >"$built/$target.log" 2>&1; then
        passed=$((passed + 1))
        awk -v target="$target" '$2 == "DONE" { print target ": " substr($1, 2) " runs, " $4 " edges" }' \
            "$built/$target.log"
    else
        failed=$((failed + 1))
        tail -n 60 "$built/$target.log"
    fi
done
echo "fuzz: $passed passed, $failed failed, 0 skipped"
[ "$failed" -eq 0 ]
