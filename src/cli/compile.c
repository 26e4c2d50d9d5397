/* Fills the disk cache. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"

enum { BATCH = 8, MOST_SHAPES = 100000 };

static size_t span_of(const options *given, size_t index) {
    const size_t span = given->lasts[index] - given->constants[index].count;
    return span < MOST_SHAPES ? span + 1 : MOST_SHAPES + 1;
}

/* How many lengths are given for a name, at its first mention; 0 at a later one. */
static size_t choices_of(const options *given, size_t index) {
    size_t choices = 0;
    for (size_t i = 0; i < given->constant_count; i++) {
        if (strcmp(given->constants[i].name, given->constants[index].name) != 0)
            continue;
        if (i < index)
            return 0;
        choices += span_of(given, i);
    }
    return choices;
}

/* Every length of each name goes with every length of the others. */
static size_t count_shapes(const options *given) {
    size_t count = 1;
    for (size_t i = 0; i < given->constant_count && count <= MOST_SHAPES; i++)
        count *= choices_of(given, i) > 0 ? choices_of(given, i) : 1;
    return count;
}

static size_t bind_shape(const options *given, size_t shape, cj_binding *bindings) {
    size_t count = 0;
    for (size_t first = 0; first < given->constant_count; first++) {
        const size_t choices = choices_of(given, first);
        if (choices == 0)
            continue;
        size_t choice = shape % choices;
        size_t at = first;
        for (; strcmp(given->constants[at].name, given->constants[first].name) != 0 ||
               choice >= span_of(given, at);
             at++)
            choice -= strcmp(given->constants[at].name, given->constants[first].name) == 0
                          ? span_of(given, at)
                          : 0;
        bindings[count] = given->constants[at];
        bindings[count++].count += choice;
        shape /= choices;
    }
    return count;
}

static cj_status warm_all(const options *given, const target *opened, cj_binding *bindings) {
    const size_t shapes = count_shapes(given);
    cj_engine_info info = {.struct_size = sizeof info};
    size_t symbols = 0;
    cj_status status = cj_engine_get_info(opened->engine, &info);
    /* The first goes alone, so that a fault is told once. */
    for (size_t shape = 0; status == CJ_OK && shape < shapes; shape++) {
        status = cj_warm(opened->kernel, CJ_WARM(.consts = bindings,
                                                 .const_count = bind_shape(given, shape, bindings),
                                                 .background = shape > 0));
        if (status != CJ_OK || ((shape + 1) % BATCH != 0 && shape + 1 < shapes))
            continue;
        status = cj_engine_wait(opened->engine);
        if (status == CJ_OK)
            fprintf(stderr, "%s: %zu of %zu shapes\n", info.arch, shape + 1, shapes);
    }
    /* This caches every constant's type, for applications that store values. It may well fail for a
     * source that compiles only at its real lengths. */
    if (status == CJ_OK)
        (void)cj_program_symbols(opened->program, NULL, 0, &symbols);
    return status;
}

/* Adds to the counts. */
static int fill(const options *given, const target *opened, cj_counters *total) {
    cj_cache_info cache = {.struct_size = sizeof cache};
    cj_counters counters = {.struct_size = sizeof counters};
    cj_binding *const bindings = calloc(given->constant_count + 1, sizeof *bindings);
    if (!bindings)
        return fault("out of memory");
    cj_status status = cj_cache_get_info(opened->engine, &cache);
    if (status == CJ_OK && cache.dir)
        status = warm_all(given, opened, bindings);
    free(bindings);
    if (status != CJ_OK || cj_cache_get_info(opened->engine, &cache) != CJ_OK ||
        cj_engine_get_counters(opened->engine, &counters) != CJ_OK)
        return target_fault(opened, status);
    if (!cache.dir)
        return fault("there is no disk cache to fill; set CONSTJIT_CACHE_DIR to a folder");
    if (cache.failed_writes > 0)
        return fault("not all that was compiled is in %s", cache.dir);
    total->compiles += counters.compiles;
    total->cached += counters.cached;
    /* One entry is the program's own. */
    if (cache.entries <= total->compiles + total->cached)
        return fault("that does not all fit in the cache; raise CONSTJIT_CACHE_BYTES");
    return EXIT_DONE;
}

static int compile(const options *given) {
    if (given->output != OUTPUT_TEXT && given->output != OUTPUT_JSON)
        return wrong_usage("--emit is for explain");
    if (count_shapes(given) > MOST_SHAPES)
        return wrong_usage(
            "that is more than 100,000 shapes; --sizing any serves all with one compile");
    cj_counters total = {0};
    int status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && (i == 0 || i < given->arch_count); i++) {
        target opened;
        status = open_target(given, given->archs[i], &opened);
        if (status == EXIT_DONE)
            status = fill(given, &opened, &total);
        close_target(&opened);
    }
    if (status == EXIT_DONE && given->output == OUTPUT_JSON)
        printf("{\"compiled\": %" PRIu64 ", \"cached\": %" PRIu64 "}\n", total.compiles,
               total.cached);
    else if (status == EXIT_DONE)
        printf("%" PRIu64 " compiled, %" PRIu64 " already cached\n", total.compiles, total.cached);
    return status;
}

int run_compile(int argc, char **argv) {
    return run_with_options(argc, argv, compile);
}
