#!/bin/sh
# Runs the examples on a GPU. Each checks its own result against the CPU.
if ! ./constjit doctor | grep -q '^GPU [0-9]' && [ "${CONSTJIT_REQUIRE_GPU:-}" != 1 ]; then
    echo "examples: 0 passed, 0 failed, 2 skipped"
    exit 77
fi
export CONSTJIT_CACHE_DIR=off
passed=0 failed=0
for example in fir bonds; do
    if output=$("examples/$example") && echo "$output" | grep -q 'match the CPU'; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
    fi
    echo "$output"
done
echo "examples: $passed passed, $failed failed, 0 skipped"
[ "$failed" -eq 0 ]
