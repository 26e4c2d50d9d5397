#!/bin/sh
# What was built with release 0.1.0, or stored by it, works with this library.
: "${srcdir:=.}"
old=$srcdir/tests/released/0.1.0
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0 skipped=0

# expect PATTERN COMMAND...
expect() {
    pattern=$1
    shift
    if "$@" >"$scratch/output" 2>&1 && grep -q "$pattern" "$scratch/output"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $*"
        cat "$scratch/output"
    fi
}

export CONSTJIT_CACHE_DIR=off
if ./constjit doctor | grep -q '^GPU [0-9]' || [ "${CONSTJIT_REQUIRE_GPU:-}" = 1 ]; then
    expect 'application ran' tests/application "$old/kernels.cu" gpu
else
    skipped=$((skipped + 1))
fi
export CONSTJIT_LIBCUDA="$PWD/tests/libfakecuda.so"
expect 'application ran' tests/application "$old/kernels.cu" test-driver

# With no compiler, every key and every entry must be as that release had it.
mkdir -m 700 "$scratch/cache" && cp "$old"/cache/* "$scratch/cache"
nvrtc=${CONSTJIT_LIBNVRTC:-}
export CONSTJIT_CACHE_DIR="$scratch/cache" CONSTJIT_LIBNVRTC=/nonexistent
while read -r options; do
    # shellcheck disable=SC2086 # a list of words
    expect '^0 compiled, [12] already cached' ./constjit compile "$old/kernels.cu" $options
done <"$old/shapes"
expect 'application ran' tests/application "$old/kernels.cu" test-driver no-compiles

# With one, they give way to today's code, once.
CONSTJIT_LIBNVRTC=$nvrtc
read -r options <"$old/shapes"
for counts in '[12] compiled, 0' '0 compiled, [12]'; do
    # shellcheck disable=SC2086 # a list of words
    expect "^$counts already cached" ./constjit compile "$old/kernels.cu" $options
done

echo "released: $passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
