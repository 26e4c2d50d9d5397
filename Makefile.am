ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(builddir) $(CUDA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
AM_CXXFLAGS = -std=c++17 -pthread $(WARNING_CXXFLAGS)

include_HEADERS = include/constjit.h include/constjit.hpp include/constjit_embed.h
dist_man_MANS = man/constjit.1 man/constjit.3
dist_doc_DATA = docs/api.md docs/architecture.md docs/baking.md docs/benchmarks.md docs/cache.md docs/command.md \
	docs/embedding.md docs/homes.md docs/host.md docs/kernels.md docs/recipes.md \
	docs/sizing.md docs/sources.md docs/troubleshooting.md docs/tutorial.md \
	docs/production.md docs/testing.md docs/porting.md docs/binaries.md docs/batches.md \
	docs/checked.md docs/graphs.md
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
	src/api/checks.c src/api/engine.c src/api/info.c src/api/internal.h src/api/kernel.c \
	src/api/launches.c src/api/prepared.c src/api/program.c \
	src/api/types.c src/compile/evaluate.c src/launch/signature.c src/program/expressions.c \
	src/launch/args.c src/launch/choice.c src/launch/batch.c src/launch/finder.c src/launch/node.c \
	src/launch/explain.c src/launch/internal.h src/launch/launch.c src/launch/launch.h \
	src/launch/loaded.c src/launch/remembered.c src/launch/steps.c src/launch/warm.c \
	src/tune/advice.c src/tune/candidates.c src/tune/internal.h \
	src/tune/bounds.c src/tune/verdicts.c \
	src/tune/building.c src/tune/steady.c src/tune/winners.c src/tune/records.c src/tune/trial.c src/tune/tune.h \
	src/variant/build.c src/variant/internal.h src/variant/list.c src/variant/variant.h \
	src/program/backend.c src/program/catalog.c src/program/contents.c src/program/internal.h \
	src/program/kernels.c src/program/lookup.c src/program/manifest.c src/program/program.c \
	src/program/program.h src/program/shapes.c src/program/shared.c src/program/symbols.c src/program/values.c \
	src/program/counts.c src/program/memo.c src/program/sets.c src/program/variables.c \
	src/gpu/capture.c src/gpu/check.c src/gpu/context.c src/gpu/globals.c src/gpu/gpu.h \
	src/gpu/index.c src/gpu/internal.h src/gpu/lanes.c src/gpu/masters.c src/gpu/memory.c \
	src/gpu/module.c src/gpu/notices.c src/gpu/pool.c src/gpu/residents.c src/gpu/retire.c \
	src/gpu/seats.c src/gpu/streams.c src/gpu/shared.c src/gpu/submit.c src/gpu/variables.c \
	src/gpu/window.c src/gpu/batch.c src/gpu/faults.c src/gpu/nodes.c \
	src/cache/cache.c src/cache/cache.h src/cache/folder.c src/cache/internal.h src/cache/keys.c \
	src/compile/advice.c src/compile/assemble.c src/compile/bake.c \
	src/compile/batch.c src/compile/checked.c src/compile/compile.c src/compile/compile.h \
	src/compile/front_end.c src/compile/homes.c src/compile/image.c src/compile/in_cubin.c \
	src/compile/internal.h src/compile/link.c src/compile/nvcc.c src/compile/nvrtc.c \
	src/compile/place.c src/compile/probes.c src/compile/questions.c src/compile/report.c \
	src/compile/settings.c src/compile/shared.c src/compile/sieve.c src/compile/translate.c \
	src/source/headers.c src/source/internal.h src/source/names.c src/source/opening.c \
	src/source/options.c src/source/scan.c src/source/source.c src/source/source.h src/source/standard.c \
	src/binary/binary.h src/binary/cubin.c src/binary/declare.c src/binary/fatbin.c \
	src/ptx/body.c src/ptx/demangle.c src/ptx/divergence.c src/ptx/edits.c \
	src/ptx/code.c src/ptx/known.c src/ptx/batch.c src/ptx/bounds.c src/ptx/checks.c src/ptx/faults.c src/ptx/shadows.c src/ptx/undefined.c \
	src/ptx/loops.c src/ptx/peel.c src/ptx/prologue.c src/ptx/warps.c \
	src/ptx/expression.c src/ptx/flow.c src/ptx/graph.c src/ptx/reach.c \
	src/ptx/internal.h src/ptx/lex.c src/ptx/module.c src/ptx/ptx.h src/ptx/variable.c \
	src/ptx/write.c \
	src/core/binding.c src/core/core.h src/core/spec.c src/core/value.c \
	src/cuda/cuda.h src/cuda/functions.h src/cuda/driver.c src/cuda/fingerprint.c src/cuda/guard.c \
	src/cuda/internal.h src/cuda/isolated.c src/cuda/jitlink.c src/cuda/library.c \
	src/cuda/nvrtc.c src/cuda/precompiled.c \
	src/base/base.h src/base/error.c src/base/files.c src/base/hash.c src/base/log.c \
	src/base/memory.c src/base/names.c src/base/text.c src/base/workers.c

LDADD = libconstjit.la -lm

# The library looks for it in this folder beside itself, in the build tree too.
compilerexecdir = $(libdir)/constjit-$(VERSION)
compilerexec_PROGRAMS = constjit-compiler
constjit_compiler_SOURCES = src/isolated/isolated.h src/isolated/main.c src/isolated/nvcc.c
constjit_compiler_LDADD = libcore.la
all-local: libconstjit.la
	@$(MKDIR_P) .libs/constjit-$(VERSION) && ln -sf ../../constjit-compiler .libs/constjit-$(VERSION)/

bin_PROGRAMS = constjit
constjit_SOURCES = \
	src/cli/cache.c src/cli/cli.h src/cli/commands.h src/cli/compile.c src/cli/data.c \
	src/cli/doctor.c src/cli/explain.c src/cli/main.c src/cli/messages.c src/cli/options.c

noinst_PROGRAMS = examples/fir examples/bonds examples/batch examples/checked

if HAVE_CUDART
noinst_PROGRAMS += examples/runtime examples/graph examples/smooth
examples_runtime_SOURCES = examples/runtime.cpp
examples_runtime_LDADD = libconstjit.la $(CUDART_LIBS)
examples_smooth_SOURCES = examples/smooth.cpp
examples_smooth_LDADD = libconstjit.la $(CUDART_LIBS)
examples_graph_SOURCES = examples/graph.cpp
examples_graph_LDADD = libconstjit.la $(CUDART_LIBS)
endif

.PHONY: print-lint-flags
print-lint-flags:
	@echo -D_GNU_SOURCE -I$(abs_srcdir)/include -I$(abs_srcdir)/src -I$(abs_builddir) \
		$(CUDA_CFLAGS) $(XXHASH_CFLAGS) $(CHECK_CFLAGS) $(PYTHON_CFLAGS) \
		'-DPACKAGE_VERSION="0" -DCJ_LIBDIR="." -DCJ_CUDA_LIBDIR="."' \
		'-DCOMPILER_PATH="." -DTEST_DRIVER_PATH="." -DRELEASED_PATH="."'

# Device code becomes C strings.
BUILT_SOURCES = kernels_src/bonds.inc kernels_src/fir.inc kernels_src/prelude.inc \
	kernels_src/cash_flows.inc kernels_src/checked.inc kernels_src/pricer.inc kernels_src/standard_headers.inc
CLEANFILES = $(BUILT_SOURCES) $(cmake_DATA)
EMBED = $(MKDIR_P) $(@D) && $(SHELL) $(srcdir)/build-aux/embed $< > $@.tmp && mv $@.tmp $@
.cu.inc:
	$(AM_V_GEN)$(EMBED)
.cuh.inc:
	$(AM_V_GEN)$(EMBED)

EXTRA_DIST = LICENSE README.md quickstart build-aux/embed build-aux/find-cuda \
	src/api/exports.map $(cmake_DATA:=.in) examples/smooth.cu examples/torch_fir.py \
	kernels_src/bonds.cu kernels_src/fir.cu kernels_src/prelude.cuh kernels_src/pricer.cu \
	kernels_src/cash_flows.cu kernels_src/checked.cuh kernels_src/standard_headers.cuh

include bench/bench.am
include tests/tests.am
include tests/fuzz/fuzz.am
include python/python.am
