#!/bin/sh
# Runs the examples on a GPU. Each checks its own result against the CPU.
: "${srcdir:=.}"
export CONSTJIT_CACHE_DIR=off
passed=0 failed=0 skipped=0
have_gpu=false
if ./constjit doctor | grep -q '^GPU [0-9]' || [ "${CONSTJIT_REQUIRE_GPU:-}" = 1 ]; then
    have_gpu=true
fi

# run CAN_RUN COMMAND...
run() {
    can_run=$1
    shift
    if ! $have_gpu || ! $can_run; then
        skipped=$((skipped + 1))
        echo "SKIP: $*"
        return
    fi
    if output=$("$@") && echo "$output" | grep -q 'match the CPU'; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
    fi
    echo "$output"
}

have_torch() {
    [ -f .libs/libconstjit.so ] && python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null
}

can_port() {
    [ -x examples/smooth ] && command -v nvcc >/dev/null
}

before_port() {
    nvcc -o examples/smooth-before "$srcdir/examples/smooth.cu" && examples/smooth-before
    rm -f examples/smooth-before
}

run true examples/fir
run true examples/bonds
run true examples/batch
run true examples/checked
# These three are built where there is a C++ compiler and the CUDA runtime.
run "test -x examples/runtime" examples/runtime
run "test -x examples/graph" examples/graph
run can_port examples/smooth "$srcdir/examples/smooth.cu"
run can_port before_port
run have_torch python3 "$srcdir/examples/torch_fir.py" .libs/libconstjit.so

echo "examples: $passed passed, $failed failed, $skipped skipped"
[ "$passed" -gt 0 ] || [ "$failed" -gt 0 ] || exit 77
[ "$failed" -eq 0 ]
