#!/bin/sh
# Compiles each block of code in the README and the manual, and sees that the reference is complete.
: "${srcdir:=.}" "${CC:=cc}" "${CXX:=c++}"
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
export CONSTJIT_CACHE_DIR=off CONSTJIT_LIBCUDA=/nonexistent/libcuda.so.1
passed=0 failed=0 skipped=0

step() {
    if "$@" >"$scratch/output" 2>&1; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $*"
        cat "$scratch/output"
    fi
}

# A block with no main() is statements, which may use these names.
host_code() {
    if ! grep -q '^int main' "$2"; then
        sed -i '1i\
#include <constjit.h>\
#include <stdio.h>\
cj_engine *engine; cj_program *program; cj_kernel *fir, *blur; cj_prepared *prepared;\
cj_stream stream; const char *text; float *out, *in, *taps, *times, *rates, *floats;\
int n, blocks, tap_count, rows; void *address; size_t bytes;\
void statements(void); void statements(void) {
$a\
}' "$2"
    fi
    $1 -Wall -Wno-unused -Werror -fsyntax-only -I"$srcdir/include" "$2"
}

# A block with no kernel is the body of one.
device_code() {
    grep -q __global__ "$1" || sed -i '1i\
extern __constant__ float taps[]; __global__ void k() {
$a\
}' "$1"
    if grep -q taps "$1"; then
        set -- "$1" --const taps=3
    fi
    ./constjit explain "$@"
}

for page in "$srcdir/README.md" "$srcdir"/docs/*.md; do
    name=$(basename "$page" .md)
    # The GPU tests compile and run that page as a whole.
    [ "$name" != recipes ] || continue
    awk -v to="$scratch/$name" '/^```/ { kind = substr($0, 4); file = to NR "." kind; next }
        kind ~ /^(c|cpp|cuda)$/ { print >file }' "$page"
done
for block in "$scratch"/*.c; do step host_code "$CC -std=c11" "$block"; done
for block in "$scratch"/*.cuda; do step device_code "$block"; done
for block in "$scratch"/*.cpp; do
    if [ -x tests/test_cxx ]; then
        step host_code "$CXX -std=c++17" "$block"
    else
        skipped=$((skipped + 1))
    fi
done

# The C++ layer takes no range of a derived type.
refuses_derived() {
    printf '%s\n' '#include <constjit.hpp>' 'struct B { int x; }; struct D : B { int y; };' \
        "void f(constjit::$1<B> &to) { to.upload(std::vector<D>(2)); }" |
        $CXX -std=c++17 -fsyntax-only -I"$srcdir/include" -x c++ - 2>&1 | grep -q 'of another type'
}
if [ -x tests/test_cxx ]; then
    step refuses_derived buffer
    step refuses_derived symbol
else
    skipped=$((skipped + 2))
fi

mentions_all() {
    sed -n 's/^ *\(cj_[a-z_]*\);/\1/p' "$srcdir/src/api/exports.map" | while read -r function; do
        grep -qw "$function" "$1" || echo "$function"
    done | { ! grep .; }
}
step mentions_all "$srcdir/docs/api.md"
step mentions_all "$srcdir/man/constjit.3"

echo "manual: $passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
