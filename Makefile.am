ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(builddir) $(CUDA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
AM_CXXFLAGS = -std=c++17 -pthread $(WARNING_CXXFLAGS)

include_HEADERS = include/constjit.h include/constjit.hpp
dist_man_MANS = man/constjit.1 man/constjit.3
dist_doc_DATA = docs/api.md docs/architecture.md docs/benchmarks.md docs/cache.md docs/command.md \
	docs/embedding.md docs/homes.md docs/host.md docs/kernels.md docs/recipes.md \
	docs/sizing.md docs/sources.md docs/troubleshooting.md docs/tutorial.md \
	docs/production.md docs/testing.md
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = constjit.pc
cmakedir = $(libdir)/cmake/constjit
cmake_DATA = cmake/constjitConfig.cmake cmake/constjitConfigVersion.cmake

# Made here and not by configure, which leaves the folders' names unexpanded.
$(cmake_DATA): $(cmake_DATA:=.in) Makefile
	$(AM_V_GEN)$(MKDIR_P) cmake && sed -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@VERSION[@]|$(VERSION)|' $(srcdir)/$@.in > $@

lib_LTLIBRARIES = libconstjit.la
libconstjit_la_SOURCES =
libconstjit_la_LIBADD = libcore.la
# It is never unloaded, as workers and graphs may still call into it.
libconstjit_la_LDFLAGS = -pthread -version-info 0:0:0 -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/api/exports.map
EXTRA_libconstjit_la_DEPENDENCIES = src/api/exports.map

# Tests link this, to reach what the installed library hides.
noinst_LTLIBRARIES = libcore.la
libcore_la_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS) -DCJ_CUDA_LIBDIR='"$(CUDA_LIBDIR)"' \
	-DCJ_LIBDIR='"$(libdir)"'
libcore_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-plt
libcore_la_SOURCES = \
	src/api/cache.c src/api/checks.c src/api/checks.h src/api/engine.c src/api/info.c \
	src/api/kernel.c src/api/prepared.c src/api/program.c src/api/values.c \
	src/engine/adaptive.c src/engine/adaptive.h src/engine/call.c src/engine/call.h \
	src/engine/candidates.c src/engine/candidates.h src/engine/contents.c src/engine/contents.h \
	src/engine/engine.c src/engine/engine.h src/engine/explain.c src/engine/explain.h \
	src/engine/first.c src/engine/first.h src/engine/kernels.c src/engine/kernels.h \
	src/engine/launch.c src/engine/launch.h src/engine/lookup.c src/engine/lookup.h \
	src/engine/manifest.c src/engine/manifest.h src/engine/obtain.c src/engine/obtain.h \
	src/engine/occupancy.c src/engine/occupancy.h src/engine/prepared.c src/engine/prepared.h \
	src/engine/program.c src/engine/program.h src/engine/resolve.c src/engine/resolve.h \
	src/engine/run.c src/engine/run.h src/engine/shapes.c src/engine/shapes.h \
	src/engine/sizing.c src/engine/sizing.h src/engine/symbols.c src/engine/symbols.h \
	src/engine/table.c src/engine/table.h src/engine/trial.c src/engine/trial.h \
	src/engine/variables.c src/engine/variables.h src/engine/warm.c src/engine/warm.h \
	src/program/bindings.c src/program/bindings.h src/program/catalog.c src/program/catalog.h \
	src/program/headers.c src/program/headers.h src/program/options.c src/program/options.h \
	src/program/scan.c src/program/scan.h src/program/shared.c src/program/shared.h \
	src/program/source.c src/program/source.h src/program/standard.c src/program/standard.h \
	src/program/stored.c src/program/stored.h \
	src/gpu/buffer.c src/gpu/buffer.h src/gpu/capture.c src/gpu/capture.h src/gpu/context.c \
	src/gpu/context.h src/gpu/globals.c src/gpu/globals.h src/gpu/lanes.c src/gpu/lanes.h \
	src/gpu/limits.c src/gpu/limits.h src/gpu/memory.c src/gpu/memory.h src/gpu/module.c \
	src/gpu/module.h src/gpu/pool.c src/gpu/pool.h src/gpu/residents.c src/gpu/residents.h \
	src/gpu/runnable.c src/gpu/runnable.h src/gpu/state.c src/gpu/state.h src/gpu/submit.c \
	src/gpu/submit.h src/gpu/timer.c src/gpu/timer.h src/gpu/upload.c src/gpu/upload.h \
	src/build/assemble.c src/build/assemble.h src/build/build.c src/build/build.h \
	src/build/cache.c src/build/cache.h src/build/cache_folder.c src/build/cache_folder.h \
	src/build/compile.c src/build/compile.h src/build/details.c src/build/details.h \
	src/build/generate.c src/build/generate.h src/build/image.c src/build/image.h \
	src/build/keys.c src/build/keys.h src/build/layout.c src/build/layout.h src/build/pack.c \
	src/build/pack.h src/build/probes.c src/build/probes.h src/build/ptx_input.c \
	src/build/ptx_input.h src/build/request.h src/build/sizes.c src/build/sizes.h \
	src/build/translate.c src/build/translate.h src/build/variables.c src/build/variables.h \
	src/plan/homes.c src/plan/homes.h src/plan/payload.c src/plan/payload.h src/plan/ragged.c \
	src/plan/ragged.h src/plan/value.c src/plan/value.h \
	src/ptx/body.c src/ptx/body.h src/ptx/demangle.c src/ptx/demangle.h src/ptx/divergence.c \
	src/ptx/divergence.h src/ptx/flow.c src/ptx/flow.h src/ptx/graph.c src/ptx/graph.h \
	src/ptx/joins.c src/ptx/joins.h src/ptx/lex.c src/ptx/lex.h src/ptx/lines.c src/ptx/lines.h \
	src/ptx/module.c src/ptx/module.h src/ptx/operand.c src/ptx/operand.h src/ptx/reach.c \
	src/ptx/reach.h src/ptx/steps.c src/ptx/steps.h src/ptx/variable.c src/ptx/variable.h \
	src/ptx/worklist.c src/ptx/worklist.h src/ptx/write.c src/ptx/write.h \
	src/cuda/compile_log.c src/cuda/compile_log.h src/cuda/driver.c src/cuda/driver.h \
	src/cuda/fingerprint.c src/cuda/fingerprint.h src/cuda/guard.c src/cuda/guard.h \
	src/cuda/invoke.c src/cuda/invoke.h src/cuda/isolated.c src/cuda/isolated.h \
	src/cuda/jitlink.c src/cuda/jitlink.h src/cuda/library.c src/cuda/library.h src/cuda/rtc.c \
	src/cuda/rtc.h src/cuda/toolkit.c src/cuda/toolkit.h src/cuda/wire.c src/cuda/wire.h \
	src/base/arena.c src/base/arena.h src/base/blob.c src/base/blob.h src/base/clock.h \
	src/base/encoding.c src/base/encoding.h src/base/error.c src/base/error.h src/base/fields.c \
	src/base/fields.h src/base/file.c src/base/file.h src/base/hash.c src/base/hash.h \
	src/base/log.c src/base/log.h src/base/map.c src/base/map.h src/base/names.c \
	src/base/names.h src/base/text.c src/base/text.h src/base/workers.c src/base/workers.h

LDADD = libconstjit.la -lm

# The library looks for it in this folder beside itself, in the build tree too.
compilerexecdir = $(libdir)/constjit-$(VERSION)
compilerexec_PROGRAMS = constjit-compiler
constjit_compiler_SOURCES = src/compiler/main.c
constjit_compiler_LDADD = libcore.la
all-local: libconstjit.la
	@$(MKDIR_P) .libs/constjit-$(VERSION) && ln -sf ../../constjit-compiler .libs/constjit-$(VERSION)/

bin_PROGRAMS = constjit
constjit_SOURCES = \
	src/cli/cache.c src/cli/commands.h src/cli/compile.c src/cli/doctor.c src/cli/explain.c \
	src/cli/main.c src/cli/options.c src/cli/options.h src/cli/report.c src/cli/report.h \
	src/cli/target.c src/cli/target.h

noinst_PROGRAMS = examples/fir examples/bonds

if HAVE_CUDART
noinst_PROGRAMS += examples/runtime examples/graph
examples_runtime_SOURCES = examples/runtime.cpp
examples_runtime_LDADD = libconstjit.la $(CUDART_LIBS)
examples_graph_SOURCES = examples/graph.cpp
examples_graph_LDADD = libconstjit.la $(CUDART_LIBS)
endif

.PHONY: print-lint-flags
print-lint-flags:
	@echo -D_GNU_SOURCE -I$(abs_srcdir)/include -I$(abs_srcdir)/src -I$(abs_builddir) \
		$(CUDA_CFLAGS) $(XXHASH_CFLAGS) $(CHECK_CFLAGS) \
		'-DPACKAGE_VERSION="0" -DCJ_LIBDIR="." -DCJ_CUDA_LIBDIR="."' \
		'-DCOMPILER_PATH="." -DTEST_DRIVER_PATH="." -DRELEASED_PATH="."'

# Device code becomes C strings.
BUILT_SOURCES = kernels_src/bonds.inc kernels_src/fir.inc kernels_src/prelude.inc \
	kernels_src/standard_headers.inc
CLEANFILES = $(BUILT_SOURCES) $(cmake_DATA)
EMBED = $(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/build-aux/embed $< > $@.tmp && mv $@.tmp $@
.cu.inc:
	$(AM_V_GEN)$(EMBED)
.cuh.inc:
	$(AM_V_GEN)$(EMBED)

EXTRA_DIST = LICENSE README.md quickstart build-aux/embed build-aux/find-cuda \
	src/api/exports.map $(cmake_DATA:=.in) examples/torch_fir.py \
	kernels_src/bonds.cu kernels_src/fir.cu kernels_src/prelude.cuh kernels_src/standard_headers.cuh

include bench/bench.am
include tests/tests.am
include tests/fuzz/fuzz.am
