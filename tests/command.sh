#!/bin/sh
# Tests of the built command, libraries and header, as a user meets them.
: "${srcdir:=.}" "${CC:=cc}"
fir=$srcdir/kernels_src/fir.cu
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0 skipped=0

# expect STATUS PATTERN COMMAND...: the command exits so, and prints a line that matches.
expect() {
    status=$1 pattern=$2
    shift 2
    "$@" >"$scratch/output" 2>&1
    if [ $? -eq "$status" ] && grep -Eq -e "$pattern" "$scratch/output"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $* (wanted status $status and /$pattern/)"
        cat "$scratch/output"
    fi
}

skip() {
    skipped=$((skipped + 1))
    echo "SKIP: $1"
}

export CONSTJIT_LIBCUDA=/nonexistent/libcuda.so.1 CONSTJIT_CACHE_DIR=off

expect 0 '^constjit [0-9]' ./constjit --version
expect 0 '--const NAME=COUNT' ./constjit explain --help
expect 0 'declaration: \.param \.align 16 \.b8 taps\[508\]' ./constjit explain "$fir" --const taps=127
expect 0 '\{"name": "taps", "count": 37, "element_bytes": 4, "bytes": 148, "home": "bank", "reads": "uniform"' \
    ./constjit explain --json --home bank --arch sm_80 --kernel fir --const taps=37 "$fir"
expect 0 'declaration: \.shared \.align 16 \.b8 taps\[148\]' ./constjit explain "$fir" --const taps=37 --home shared
expect 1 '"taps", the tables in shared memory take 80,000 bytes' ./constjit explain "$fir" --const taps=20000 --home shared
expect 0 'ld\.param\.[fb]32.*\[taps\+4\]' ./constjit explain "$fir" --const taps=2 --emit ptx
expect 0 '"taps", 8,' ./constjit explain "$fir" --const taps=2 --emit source

expect 0 '"name": "discount", "count": 10, "element_bytes": 8, "bytes": 80, .*"rows": 3' \
    ./constjit explain "$srcdir/kernels_src/bonds.cu" --const discount=3,5,2 --const dividend=4 --json
expect 1 'by rows' ./constjit explain "$srcdir/kernels_src/bonds.cu" --const discount=3 --const dividend=4

expect 0 'home: params, because each launch gives its length' ./constjit explain "$fir" --const taps=3 --sizing any
expect 0 'home: global, because each launch gives its length' ./constjit explain "$fir" --const taps=9000 --sizing any
echo 'extern __constant__ int w[]; __global__ void k(int *o) { __shared__ int s[CJ_LEN(w)]; *o = s[*o]; }' >"$scratch/tile.cu"
expect 0 'stays exact under adaptive sizing: .*constant expression' ./constjit explain "$scratch/tile.cu" --const w=3
expect 0 'divergent at .*bonds.cu:16' ./constjit explain "$srcdir/kernels_src/bonds.cu" --const discount=3, --const dividend=4

# The log goes to standard error, and may say the same as the report.
report_only() {
    "$@" 2>/dev/null
}
echo 'extern __constant__ int w[]; __constant__ int f[N]; __global__ void k(int *o) { o[0] = w[40]; o[1] = *(f + 50); }' >"$scratch/past.cu"
expect 0 '^  .*w\[40\]' report_only ./constjit explain "$scratch/past.cu" --const w=4 -DN=4
expect 0 '"warnings": \[".*w\[40\][^"]*", ".*f\[50\][^"]*"\],$' ./constjit explain "$scratch/past.cu" --const w=4 -DN=4 --json
expect 0 '"warnings": \[\],$' ./constjit explain "$scratch/past.cu" --const w=41 -DN=51 --json
expect 0 '^A batch of it runs item by item: .' ./constjit explain "$scratch/tile.cu" --const w=3
expect 0 '"unmerged": "[^"]' ./constjit explain "$scratch/tile.cu" --const w=3 --json
expect 0 '"unmerged": "",' ./constjit explain "$fir" --const taps=3 --json
expect 0 '"name": "taps", .*"checked": false' ./constjit explain "$fir" --const taps=3 --json
expect 0 '"name": "taps", .*"checked": true' ./constjit explain "$fir" --const taps=3 --json --checked
expect 0 '^  checked: each read' ./constjit explain "$fir" --const taps=3 --checked --sizing any
expect 1 '"taps".*--const NAME=COUNT' ./constjit explain "$fir" --checked --home code

cached() {
    CONSTJIT_CACHE_DIR=$scratch/cache "$@"
}
shapes="--const taps=1..2 --const taps=9 --arch sm_80 --arch sm_90 --json"
# shellcheck disable=SC2086
{
    expect 0 '"compiled": 6, "cached": 0' cached ./constjit compile "$fir" $shapes
    expect 0 '"compiled": 0, "cached": 6' cached env CONSTJIT_LIBNVRTC=/nonexistent ./constjit compile "$fir" $shapes
}
expect 0 '^sm_90: 4 of 4 shapes' cached ./constjit compile "$srcdir/kernels_src/bonds.cu" --sizing any \
    --const discount=3, --const dividend=4..5 --const discount=1,2
expect 0 '^entries: 10$' cached ./constjit cache info
expect 0 '^entries: 0$' cached ./constjit cache clear
expect 1 '"taps".*--const NAME=COUNT' cached ./constjit compile "$fir"
expect 1 'no disk cache' ./constjit compile "$fir" --const taps=1
expect 1 'not all that was compiled' env CONSTJIT_CACHE_DIR=/dev/null/cache ./constjit compile "$fir" --const taps=1
expect 1 'does not all fit' cached env CONSTJIT_CACHE_BYTES=20000 ./constjit compile "$fir" --const taps=1..9
expect 0 '1 compiled' cached ./constjit compile "$scratch/tile.cu" --const w=3
expect 0 '1 already cached' cached env CONSTJIT_LIBNVRTC=/nonexistent ./constjit compile "$scratch/tile.cu" --const w=3
expect 0 '^1 compiled, 0' cached ./constjit compile "$scratch/tile.cu" --const w=3 --checked
expect 0 '^0 compiled, 1' cached ./constjit compile "$scratch/tile.cu" --const w=3 --checked
expect 2 '100,000 shapes' ./constjit compile "$fir" --const taps=0..18446744073709551615
expect 2 'no range' ./constjit explain "$fir" --const taps=1..2
expect 2 'info or clear' ./constjit cache

# The floats 1.5 and 3, and then 1.5 and 5.
printf '\000\000\300\077\000\000\100\100' >"$scratch/a=b.bin"
printf '\000\000\300\077\000\000\240\100' >"$scratch/other.bin"
taps=taps=$scratch/a=b.bin
expect 0 '^taps: 2 x 4 = 8 bytes' ./constjit explain "$fir" --data "$taps"
expect 0 'home: code, because .*compiled in' ./constjit explain "$fir" --data "$taps" --home code
expect 0 '"name": "taps", "count": 2, .*"home": "code"' ./constjit explain "$fir" --data "$taps" --home code --json
expect 0 '0f40400000' ./constjit explain "$fir" --data "$taps" --home code --emit ptx
expect 0 '0f40A00000' ./constjit explain "$fir" --data taps="$scratch/other.bin" --home code --emit ptx
for counts in '2 compiled, 0' '0 compiled, 2'; do
    expect 0 "^$counts already" cached ./constjit compile "$fir" --home code --data "$taps" --data taps="$scratch/other.bin"
done
expect 1 '"taps".*give its values with --data NAME=FILE' ./constjit explain "$fir" --home code
expect 1 '"taps".*give its values with --data NAME=FILE' ./constjit explain "$fir" --home code --const taps=2
expect 1 '"taps".*give its values with --data NAME=FILE' cached ./constjit compile "$fir" --home code --const taps=2

# piped BYTES: that many zeros, from a file that has no size.
piped() {
    head -c "$1" /dev/zero | ./constjit explain "$fir" --data taps=/dev/stdin
}
expect 0 '^taps: 0 x 4 = 0 bytes' piped 0
expect 0 '^taps: 4096 x 4 = 16384 bytes' piped 16384
expect 1 '"taps".* 7 bytes' piped 7

# With this little memory, reading the file would fail in another way.
with_little_memory() {
    # shellcheck disable=SC3045 # dash and bash have it
    (ulimit -v 500000 && "$@")
}
truncate -s 1073741825 "$scratch/huge.bin"
expect 1 'huge.bin is larger than 1 GiB' with_little_memory ./constjit explain "$fir" --data taps="$scratch/huge.bin"
expect 1 'taps: cannot open .*missing.bin' ./constjit explain "$fir" --data taps="$scratch/missing.bin"
expect 1 'taps: cannot read .*directory' ./constjit explain "$fir" --data taps="$scratch"
expect 1 'did you mean "taps"' ./constjit explain "$fir" --data tap="$scratch/other.bin"
expect 2 '"taps" has both --const and --data' ./constjit explain "$fir" --data "$taps" --const taps=2
expect 2 '"taps" has both --const and --data' ./constjit compile "$fir" --const taps=2 --data "$taps"
for malformed in taps taps= =taps.bin; do
    expect 2 'takes NAME=FILE' ./constjit explain "$fir" --data "$malformed"
done

# PTX as nvcc writes it, with and without debug information.
for debug in -O3 -G -lineinfo; do
    if nvcc -rdc=true -ptx "$debug" -D'CJ_LEN(x)=4' "$fir" -o "$scratch/fir.ptx" 2>/dev/null; then
        expect 0 'taps\[16\]' ./constjit explain "$scratch/fir.ptx" --const taps=16
    else
        skip "no working nvcc"
    fi
done

mkdir "$scratch/include"
echo '__constant__ short g[N + M];' >"$scratch/beside.h"
echo '#define M 4' >"$scratch/include/far.h"
printf '#include "far.h"\n#include "beside.h"\n__global__ void k(int *o) { *o = g[*o]; }\n' >"$scratch/a b.cu"
expect 0 '^g: 7 x 2 = 14 bytes' ./constjit explain "$scratch/a b.cu" -I "$scratch/include" -D N=3

printf '__global__ void k() {}\0 oops' >"$scratch/nul.cu"
expect 1 'NUL byte' ./constjit explain "$scratch/nul.cu"
expect 1 'cannot open' ./constjit explain "$scratch/missing.cu"
expect 1 'cannot read' ./constjit explain "$scratch"
expect 1 '"taps".*--const NAME=COUNT' ./constjit explain "$fir"
expect 1 'did you mean "taps"' ./constjit explain "$fir" --const tap=1
expect 2 'NAME=COUNT' ./constjit explain "$fir" --const taps=-1
expect 2 'auto, bank, params, global, shared or code' ./constjit explain "$fir" --home attic
expect 2 'sm_90' ./constjit explain "$fir" --arch 90
expect 2 'only one of' ./constjit explain "$fir" --json --emit ptx
expect 2 'needs a value' ./constjit explain "$fir" --kernel
expect 2 'one FILE' ./constjit explain
expect 2 'no command' ./constjit frobnicate

expect 1 'can compile kernels, but not launch' ./constjit doctor
expect 1 '^code +a trial kernel compiled' ./constjit doctor
expect 1 'compiled in a child process' ./constjit doctor
expect 1 'isolation +optional, and missing' env CONSTJIT_COMPILER=/nonexistent ./constjit doctor
expect 0 'assembled by NVRTC' env CONSTJIT_ISOLATE=1 ./constjit explain "$fir" --const taps=1
expect 1 'NVRTC +missing' env CONSTJIT_LIBNVRTC=/nonexistent ./constjit doctor
expect 0 'Nothing was launched' examples/bonds
expect 0 '^constjit: .*NVRTC' env CONSTJIT_LOG=info CONSTJIT_LIBNVJITLINK=/nonexistent \
    ./constjit explain "$fir" --const taps=1

# NVRTC under its versioned name alone, with its builtins, in a folder that the loader does not know.
nvrtc=$(./constjit doctor | sed -n 's/^NVRTC  *CUDA [0-9.]*, //p')
major=$(./constjit doctor | sed -n 's/^NVRTC  *CUDA \([0-9]*\).*/\1/p')
mkdir "$scratch/lib"
ln -s "$nvrtc" "$scratch/lib/libnvrtc.so.$major"
ln -s "$(dirname "$nvrtc")"/libnvrtc-builtins.so."$major".* "$scratch/lib"
expect 1 "calling init: $scratch/lib/libnvrtc-builtins" \
    env CONSTJIT_LIBNVRTC="$scratch/lib/libnvrtc.so.$major" LD_DEBUG=libs ./constjit doctor

# Stand-ins for NVRTC and nvJitLink, which tell their version. A compile prints its options and exits.
cat >"$scratch/stub.c" <<'END'
#include <stdio.h>
#include <stdlib.h>
int nvrtcVersion(int *major, int *minor) { *major = MAJOR; *minor = MINOR; return 0; }
int nvJitLinkVersion(int *major, int *minor) { return nvrtcVersion(major, minor); }
int nvrtcGetNumSupportedArchs(int *count) { *count = 1; return 0; }
int nvrtcGetSupportedArchs(int *archs) { *archs = 90; return 0; }
int nvrtcCompileProgram(void *program, int count, char **options) {
    while (count-- > 0) printf("%s ", *options++);
    exit(0);
}
END
for name in nvrtcGetErrorString nvrtcCreateProgram nvrtcDestroyProgram nvrtcGetLTOIR nvJitLinkGetLinkedPtx \
    nvrtcGetProgramLog nvrtcGetPTX nvrtcGetCUBIN nvJitLinkCreate nvJitLinkDestroy nvJitLinkAddData \
    nvJitLinkComplete nvJitLinkGetLinkedCubin nvJitLinkGetErrorLog nvJitLinkGetInfoLog; do
    echo "int $name(void) { return 0; } int ${name}Size(void) { return 0; }"
done >>"$scratch/stub.c"

# stub_library FOLDER NAME MAJOR MINOR
stub_library() {
    mkdir -p "$1" && $CC -shared -fPIC -DMAJOR="$3" -DMINOR="$4" "$scratch/stub.c" -o "$1/lib$2.so.$3"
    [ "$2" != nvrtc ] || cp "$1/libnvrtc.so.$3" "$1/libnvrtc-builtins.so.$3.$4"
}

stub_header() {
    mkdir -p "$(dirname "$1")" && : >"$1"
}

only() {
    env -u CUDA_HOME -u CUDA_PATH -u VIRTUAL_ENV -u CONDA_PREFIX -u CONSTJIT_LIBNVRTC -u CONSTJIT_LIBNVJITLINK "$@"
}

wheels=lib/python3.12/site-packages/nvidia
stub_library "$scratch/home/lib64" nvrtc 12 3
stub_library "$scratch/old/lib" nvrtc 12 2
stub_library "$scratch/v12/$wheels/cuda_nvrtc/lib" nvrtc 12 6
stub_library "$scratch/v12/$wheels/nvjitlink/lib" nvJitLink 12 8
stub_library "$scratch/v12/$wheels/cuda_runtime/lib" cudart 12 6
stub_header "$scratch/v12/$wheels/cuda_runtime/include/cuda_fp16.h"
stub_header "$scratch/v12/$wheels/cuda_cccl/include/cuda/std/version"
stub_library "$scratch/v13/$wheels/cu13/lib" nvrtc 13 7
stub_library "$scratch/v13/$wheels/cu13/lib" nvJitLink 13 7
stub_header "$scratch/v13/$wheels/cu13/include/cuda_fp16.h"
case $(uname -m) in aarch64) target=targets/sbsa-linux ;; *) target=targets/$(uname -m)-linux ;; esac
stub_library "$scratch/conda/$target/lib" nvrtc 12 5
stub_header "$scratch/conda/$target/include/cuda_fp16.h"
from_wheel=CONSTJIT_LIBNVRTC=$scratch/v12/$wheels/cuda_nvrtc/lib/libnvrtc.so.12

expect 0 'NVRTC +CUDA 12\.3' only CUDA_HOME="$scratch/home" VIRTUAL_ENV="$scratch/v13" ./constjit doctor
expect 0 'NVRTC +CUDA 13\.7' only VIRTUAL_ENV="$scratch/v13" CONDA_PREFIX="$scratch/conda" ./constjit doctor
expect 0 'path=[^ ]*/cu13/include' only VIRTUAL_ENV="$scratch/v13" ./constjit explain "$fir"
expect 0 "path=[^ ]*/conda/$target/include" only CONDA_PREFIX="$scratch/conda" ./constjit explain "$fir"
expect 0 'path=[^ ]*/cu13/include .*path=[^ ]*/cuda_cccl/include' \
    only VIRTUAL_ENV="$scratch/v13" CONDA_PREFIX="$scratch/v12" ./constjit explain "$fir"
for way in VIRTUAL_ENV="$scratch/v12" "$from_wheel"; do
    expect 0 'nvJitLink +CUDA 12\.8' only "$way" ./constjit doctor
    expect 0 'path=[^ ]*/cuda_runtime/include .*path=[^ ]*/cuda_cccl/include' only "$way" ./constjit explain "$fir"
done
expect 1 'is NVRTC 12\.2, which is too old' only CONSTJIT_LIBNVRTC="$scratch/old/lib/libnvrtc.so.12" ./constjit explain "$fir"
expect 0 'NVRTC +CUDA 12\.6' only CUDA_HOME="$scratch/old" VIRTUAL_ENV="$scratch/v12" ./constjit doctor
expect 0 'nvJitLink +missing: .*nvJitLink 13\.7.*NVRTC 12\.6' \
    only "$from_wheel" CONSTJIT_LIBNVJITLINK="$scratch/v13/$wheels/cu13/lib/libnvJitLink.so.13" ./constjit doctor
expect 0 '^-arch=compute_90 --pre[^ ]* --minimal --modify-stack-limit=true --inc' \
    only "$from_wheel" ./constjit explain "$fir" --option --modify-stack-limit=true

# A program with privileges takes no library, program or folder from its caller.
cat >"$scratch/privileged.c" <<'END'
#include <constjit.h>
#include <stdio.h>
#include <sys/auxv.h>
int main(int argc, char **argv) {
    cj_engine *engine = NULL;
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    cj_cache_info cache = {.struct_size = sizeof cache};
    if (argc > 1) return !getauxval(AT_SECURE);
    if (cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90")) || cj_cache_get_info(engine, &cache)) return 1;
    cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc);
    printf("%s, %s\n", cache.dir ? cache.dir : "no cache", nvrtc.major == 12 && nvrtc.minor == 3 ? nvrtc.path : "no stub");
    return 0;
}
END
if $CC -I"$srcdir/include" "$scratch/privileged.c" -L.libs -lconstjit -Wl,-rpath,"$PWD/.libs" -o "$scratch/privileged" 2>/dev/null &&
    chgrp 65534 "$scratch/privileged" 2>/dev/null && chmod g+s "$scratch/privileged" && "$scratch/privileged" check 2>/dev/null; then
    expect 0 '^no cache, no stub$' only CUDA_HOME="$scratch/home" CONSTJIT_CACHE_DIR="$scratch/cache" HOME="$scratch" "$scratch/privileged"
    expect 0 '^no cache, no stub$' only CONSTJIT_LIBNVRTC="$scratch/home/lib64/libnvrtc.so.12" CONSTJIT_ISOLATE=1 \
        CONSTJIT_COMPILER=/nonexistent "$scratch/privileged"
else
    skip "cannot make a set-gid program"
fi

stub=$(dirname "$nvrtc")/stubs/libcuda.so
[ -f "$stub" ] || stub=${CUDA_HOME:-/usr/local/cuda}/lib64/stubs/libcuda.so
if [ -f "$stub" ]; then
    expect 1 'link stub' env CONSTJIT_LIBCUDA="$stub" ./constjit doctor
else
    skip "the toolkit's stub driver is not installed"
fi

exports_match_header() {
    nm -D --defined-only .libs/libconstjit.so | sed -n 's/.* T \(.*\)@@CONSTJIT_.*/\1/p' | sort >"$scratch/exported"
    ! nm -D --defined-only .libs/libconstjit.so | grep -v CONSTJIT_ &&
        sed -n 's/^CJ_API[^(]*\(cj_[a-z_]*\)(.*/\1/p' "$srcdir/include/constjit.h" | sort |
        diff - "$scratch/exported" && ! readelf -d .libs/libconstjit.so | grep -E 'NEEDED.*lib(cu|nv)' &&
        echo clean
}

archive_is_prefixed() {
    nm -g --defined-only .libs/libconstjit.a >"$scratch/archive" &&
        ! awk 'NF == 3 { print $3 }' "$scratch/archive" | grep -Ev '^(cj_|__)' && echo clean
}

header_compiles_as() {
    $CC -x "$1" -std="$2" -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$srcdir/include" \
        -include constjit.h /dev/null && echo clean
}

if [ -f .libs/libconstjit.so ]; then expect 0 clean exports_match_header; else skip "no shared library"; fi
if [ -f .libs/libconstjit.a ]; then expect 0 clean archive_is_prefixed; else skip "no static library"; fi
expect 0 clean header_compiles_as c c11
if $CC -x c++ -fsyntax-only /dev/null 2>/dev/null; then
    expect 0 clean header_compiles_as c++ c++11
else
    skip "no C++ compiler"
fi

echo "command: $passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
