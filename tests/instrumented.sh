#!/bin/sh
# Builds in a folder of its own with a sanitizer or with coverage, and runs the tests that need no GPU.
# usage: instrumented.sh address|thread|coverage [CONFIGURE OPTION]...
# CONSTJIT_GROUPS chooses among those tests, as in "host:ptx driver:values".
set -eu
kind=$1 && shift
srcdir=$(cd "$(dirname "$0")/.." && pwd)
export srcdir
case $kind in
address) flags='-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' ;;
thread) flags='-O0 -g1 -fsanitize=thread' ;;
coverage) flags='-O0 --coverage -fprofile-update=atomic' ;;
*) exit 2 ;;
esac
groups=${CONSTJIT_GROUPS:-}
# The groups whose tests run threads side by side.
[ "$kind" != thread ] || : "${groups:=host:api host:symbols host:process host:isolation driver:threads
    driver:adaptive driver:bounded driver:warming driver:parts driver:model}"

mkdir -p "instrumented/$kind" && cd "instrumented/$kind"
[ -f Makefile ] || "$srcdir/configure" -q --disable-static \
    CFLAGS="$flags" CXXFLAGS="$flags" "$@" >/dev/null
make -s -j"$(nproc)" test-programs >/dev/null
[ -n "$groups" ] || make -s -j"$(nproc)" all-local constjit examples/bonds tests/test_cxx >/dev/null
find . -name '*.gcda' -delete

# NVRTC allocates so often that long traces double the time. Its thread-local storage crashes the
# leak checker's tracer, and the isolated compiler must see an allocation fail.
export ASAN_OPTIONS=malloc_context_size=3:quarantine_size_mb=32:intercept_tls_get_addr=0:allocator_may_return_null=1:exitcode=86
# nvJitLink leaks when a link fails. And a worker that is just ending has left the leak checker's
# sight before the C library frees its block of thread-specific slots.
printf 'leak:%s\n' libnvJitLink.so pthread_setspecific >leaks.txt
export LSAN_OPTIONS=suppressions="$PWD"/leaks.txt:print_suppressions=0
export UBSAN_OPTIONS=print_stacktrace=1:exitcode=86
# The compilers' own locks would hide races, and watching them is slow.
printf 'called_from_lib:%s\n' libnvrtc.so libnvJitLink.so >races.txt
export TSAN_OPTIONS=suppressions="$PWD"/races.txt:halt_on_error=1:die_after_fork=0:allocator_may_return_null=1:atexit_sleep_ms=0

# Older sanitizers do not start under the address randomisation of newer kernels.
run() {
    if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

status=0
if [ -n "$groups" ]; then
    for group in $groups; do
        CK_RUN_CASE=${group#*:} run "tests/test_${group%:*}" >group.log 2>&1 || status=1
        cat group.log
        if grep -q ': 0 passed' group.log; then status=1; fi
    done
else
    for suite in tests/test_host tests/test_driver tests/test_cxx "$srcdir/tests/command.sh"; do
        run "$suite" || status=1
    done
fi

# A line counts once, however many files include it.
[ "$kind" != coverage ] || find src -name '*.gcno' -exec gcov --stdout {} + 2>/dev/null | awk -F: -v root="$srcdir/src/" '
    $3 == "Source" { file = index($4, root) == 1 ? substr($4, length(root) + 1) : "" }
    file != "" && $1 ~ /[0-9#=]\*?$/ && $2 + 0 > 0 { ran[file ":" $2 + 0] += $1 ~ /[0-9]/ }
    END {
        for (line in ran) {
            split(line, part, "/")
            all[part[1]]++; all["(all)"]++
            if (ran[line]) { hit[part[1]]++; hit["(all)"]++ } else print "src/" line >"missed.txt"
        }
        for (name in all) printf "%-10s %5.1f%% of %d lines\n", name, 100 * hit[name] / all[name], all[name] | "sort"
    }'
exit $status
