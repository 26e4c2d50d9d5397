#!/bin/sh
# Installs from the release tarball and from a clone, removes the sources, and builds and runs
# consumers against what was installed. It needs git, CMake and a C++ compiler.
# usage: install.sh TARBALL CHECKOUT [CONFIGURE OPTION]...
tarball=$(realpath "$1") checkout=$(realpath "$2")
shift 2
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 99
export CONSTJIT_CACHE_DIR=off
passed=0 failed=0

step() {
    if ("$@") >step.log 2>&1; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $route: $*"
        cat step.log
    fi
}

unpack_tarball() {
    mkdir source && tar -xzf "$tarball" -C source --strip-components=1
}

unpack_clone() {
    git clone -q "file://$checkout" source && cd source && autoreconf -i
}

install_twice() {
    cd source && ./configure --prefix="$prefix" CFLAGS=-O0 CXXFLAGS=-O0 "$@" && make -j"$(nproc)" install &&
        make uninstall && [ -z "$(find "$prefix" ! -type d)" ] && make install
}

# shellcheck disable=SC2046 # flags are lists of words
with_pkg_config() {
    export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
    $1 "consumer/consumer.$2" -o "built/pc_shared_$2" $(pkg-config --cflags --libs constjit) -Wl,-rpath,"$prefix/lib" &&
        $1 "consumer/consumer.$2" -o "built/pc_static_$2" $(pkg-config --cflags constjit) \
            -Wl,-Bstatic $(pkg-config --static --libs constjit) -Wl,-Bdynamic
}

with_cmake() {
    cmake -S consumer -B built -DCMAKE_PREFIX_PATH="$prefix" && cmake --build built -j "$(nproc)"
}

runs() {
    needs=$(readelf -d "built/$1_$2_$3" | grep -c 'libconstjit\.so\.0')
    [ "$needs" -eq "$([ "$2" = shared ] && echo 1 || echo 0)" ] && "built/$1_$2_$3"
}

for route in tarball clone; do
    prefix=$scratch/$route
    step "unpack_$route"
    step install_twice "$@"
    cp -R source/tests/consumer .
    rm -rf source
    mkdir built
    step with_pkg_config cc c
    step with_pkg_config 'c++ -std=c++17' cpp
    step with_cmake
    for tool in pc cmake; do
        for linking in shared static; do
            step runs "$tool" "$linking" c
            step runs "$tool" "$linking" cpp
        done
    done
    step "$prefix/bin/constjit" --version
    step test -f "$prefix/share/man/man1/constjit.1" -a -f "$prefix/share/man/man3/constjit.3"
    rm -rf built consumer
done

echo "install: $passed passed, $failed failed, 0 skipped"
[ "$failed" -eq 0 ]
