#!/bin/sh
# Runs the Python package's tests: those on the test driver, and then those on a GPU. A process has
# only one driver, so each folder gets its own. Arguments go to pytest.
: "${srcdir:=.}" "${PYTHON:=python3}"
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
tools=$PWD/tools-$("$PYTHON" -c 'import sys; print(sys.implementation.cache_tag)')
export PYTHONPATH="$PWD/site:$tools${PYTHONPATH:+:$PYTHONPATH}" PYTHONPYCACHEPREFIX="$PWD/python/bytecode"
export CONSTJIT_CACHE_DIR=off PYTEST_DISABLE_PLUGIN_AUTOLOAD=1

if [ ! -d site ] || ! "$PYTHON" -c 'import numpy, pytest'; then
    echo "SKIP: these tests need Python 3.11 with its headers, NumPy and pytest"
    echo "python: 0 passed, 0 failed, 1 skipped"
    [ "${CONSTJIT_REQUIRE_GPU:-}" = 1 ] || exit 77
    exit 1
fi

# run FOLDER [ARGUMENT]...
run() {
    folder=$1
    shift
    "$PYTHON" -m pytest -q -rfE --tb=short -p no:cacheprovider "$srcdir/tests/python/$folder" "$@" >"$scratch/$folder"
    ran=$?
    cat "$scratch/$folder"
    return $ran
}

status=0
(export CONSTJIT_LIBCUDA="$PWD/tests/libfakecuda.so" && run driver "$@") || status=1
run gpu "$@" || status=1

tail -qn 1 "$scratch/driver" "$scratch/gpu" | awk -v status=$status '
    { for (i = 2; i <= NF; i++) { word = $i; sub(/s?,?$/, "", word); count[word] += $(i - 1) } }
    END { failed = count["failed"] + count["error"]
          printf "python: %d passed, %d failed, %d skipped\n", count["passed"], failed ? failed : status, count["skipped"] }'
exit $status
