#include "build/generate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "build/compile.h"

/* Errors in probes bear this file name. Value i is on line i + 1, and the kernel follows. */
#define PROBE_FILE "constjit probes"

static const char prelude[] = {
#include "kernels_src/prelude.inc"
};

/* As a macro, so that #if sees it too. Floats go by their bits, which no locale or rounding alters.
 */
static void define_scalar(cj_text *out, const cj_value *scalar) {
    const bool wide = scalar->element.size == 8;
    const uint64_t sign = UINT64_C(1) << (8 * scalar->element.size - 1);
    cj_text_printf(out, "#define %s ", scalar->name);
    if (scalar->element.kind == CJ_KIND_FLOAT)
        cj_text_printf(out, "__builtin_bit_cast(%s, 0x%" PRIx64 "U%s)\n", wide ? "double" : "float",
                       scalar->detail, wide ? "LL" : "");
    else if (scalar->element.kind == CJ_KIND_SIGNED && (scalar->detail & sign))
        cj_text_printf(out, "(-%" PRIu64 "%s - 1)\n", ~scalar->detail & (sign - 1),
                       wide ? "LL" : "");
    else
        cj_text_printf(out, "%" PRIu64 "%s%s\n", scalar->detail,
                       scalar->element.kind == CJ_KIND_UNSIGNED && scalar->element.size >= 4 ? "U"
                                                                                             : "",
                       wide ? "LL" : "");
}

/* Of two names that differ only in spaces, the first counts. */
static cj_status list_length(cj_text *out, cj_map *listed, const cj_value *value) {
    char *const name = cj_arena_alloc(out->arena, strlen(value->name) + 1, 1);
    size_t length = 0;
    if (!name)
        return cj_fail_memory();
    for (const char *at = value->name; *at; at++)
        if (*at != ' ')
            name[length++] = *at;
    if (cj_map_find(listed, name, length) != CJ_NONE)
        return CJ_OK;
    cj_text_printf(out, " CJ_BOUND_AS_(\"%s\", %u, %u, %d)", name, value->bytes, value->bare_count,
                   value->ragged ? (int)value->detail : -1);
    return cj_map_add(listed, out->arena, name, length, 0);
}

cj_status cj_generate_prelude(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                              const char **text) {
    const cj_value *const values = request->values;
    cj_text out = {.arena = arena};
    cj_map listed = {0};
    cj_text_printf(&out, "#define CJ_STAND_IN_ %d\n#define CJ_BOUND_", stand_in.length);
    for (size_t i = 0; i < request->value_count; i++)
        if (!values[i].scalar && !values[i].name_only && !request->any_length)
            CJ_TRY(list_length(&out, &listed, &values[i]));
    cj_text_printf(&out, "\n#line 1\n%s", prelude);
    if (stand_in.ignore_asserts)
        cj_text_add(&out, "#define static_assert(...) static_assert(true, \"\")\n");
    /* Not options, which would reach NVRTC's own header, where -DT=float breaks every template. */
    cj_text_add(&out, request->source->defines);
    for (size_t i = 0; i < request->value_count; i++)
        if (values[i].scalar)
            define_scalar(&out, &values[i]);
    return cj_text_finish(&out, text);
}

cj_status cj_generate_probed_source(cj_arena *arena, const cj_request *request, const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, request->source->text);
    /* A qualified name finds these only if the source has not declared it. */
    for (size_t i = 0; i < request->value_count; i++)
        if (request->values[i].guessed)
            cj_text_printf(&out,
                           "namespace " CJ_GUESS_NAMESPACE
                           " { __device__ char %s; } using namespace " CJ_GUESS_NAMESPACE ";\n",
                           request->values[i].name);
    cj_text_add(&out, "#line 1 \"" PROBE_FILE "\"\n");
    for (size_t i = 0; i < request->value_count; i++)
        if (request->values[i].scalar)
            cj_text_add(&out, "\n");
        else
            cj_text_printf(&out, "CJ_PROBE_CONSTANT_(" CJ_CONSTANT_PROBE ", ::%s)\n", i,
                           request->values[i].name);
    if (request->kernel)
        cj_text_printf(&out, "CJ_PROBE_KERNEL_(" CJ_KERNEL_PROBE ", ::%s)\n", request->kernel);
    return cj_text_finish(&out, text);
}

const cj_value *cj_failed_probe(const cj_request *request, const char *log) {
    /* An error inside one of the prelude's templates names the probe's line further down. */
    const char *const error = cj_first_error(log);
    const char *at = strstr(error, PROBE_FILE);
    if (!at)
        return NULL;
    if (at == error)
        at += strlen(PROBE_FILE "(");
    else
        for (at -= strlen(" of "); at > error && at[-1] != ' ';)
            at--;
    const unsigned long line = strtoul(at, NULL, 10);
    return line >= 1 && line <= request->value_count ? &request->values[line - 1] : NULL;
}
