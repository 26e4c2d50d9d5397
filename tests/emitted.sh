#!/bin/sh
# Compares the PTX that is emitted for the sample kernels with tests/emitted. After a change that is
# meant to alter it, raise GENERATOR in the cache, and run this with `update`.
: "${srcdir:=.}"
export CONSTJIT_CACHE_DIR=off CONSTJIT_LIBCUDA=/nonexistent/libcuda.so.1
action=${1:-compare}
passed=0 failed=0 skipped=0

# Each release of NVRTC writes its own PTX, and these are of one.
./constjit explain "$srcdir/kernels_src/fir.cu" --const taps=1 --emit ptx | grep -q '^\.version 9\.0$' ||
    [ "$action" = update ] || action=skip

# sample NAME FILE OPTION...
sample() {
    expected=$srcdir/tests/emitted/$1.ptx file=$srcdir/kernels_src/$2
    shift 2
    if [ "$action" = skip ]; then
        skipped=$((skipped + 1))
    elif [ "$action" = update ]; then
        ./constjit explain "$file" --emit ptx "$@" >"$expected"
    elif ./constjit explain "$file" --emit ptx "$@" | diff -u "$expected" -; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
    fi
}

for way in home=bank home=params home=global home=shared sizing=any; do
    sample "fir-${way#*=}" fir.cu --const taps=5 "--$way"
done
for way in home=auto sizing=any; do
    sample "bonds-${way#*=}" bonds.cu --const discount=3,2 --const dividend=4 "--$way"
done

echo "emitted: $passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
