/* The prelude, and what a request puts between that and the source. */
#include <inttypes.h>

#include "compile/internal.h"

const char cj_prelude[] = {
#include "kernels_src/prelude.inc"
};

static const char checked_prelude[] = {
#include "kernels_src/checked.inc"
};

/* As a macro, so that #if sees it too. Floats go by their bits, which no locale or rounding alters.
 */
static void define_scalar(cj_text *out, const char *name, const cj_spec_table *scalar) {
    const bool wide = scalar->bytes == 8;
    const uint64_t sign = UINT64_C(1) << (8 * scalar->bytes - 1);
    cj_text_printf(out, "#define %s ", name);
    if (scalar->kind == CJ_KIND_FLOAT)
        cj_text_printf(out, "__builtin_bit_cast(%s, 0x%" PRIx64 "U%s)\n", wide ? "double" : "float",
                       scalar->detail, wide ? "LL" : "");
    else if (scalar->kind == CJ_KIND_SIGNED && (scalar->detail & sign))
        cj_text_printf(out, "(-%" PRIu64 "%s - 1)\n", ~scalar->detail & (sign - 1),
                       wide ? "LL" : "");
    else
        cj_text_printf(out, "%" PRIu64 "%s%s\n", scalar->detail,
                       scalar->kind == CJ_KIND_UNSIGNED && scalar->bytes >= 4 ? "U" : "",
                       wide ? "LL" : "");
}

/* Of two names that differ only in spaces, the first counts. */
static cj_status list_length(cj_text *out, cj_map *listed, const char *given,
                             const cj_spec_table *table) {
    char *const name = cj_arena_alloc(out->arena, strlen(given) + 1, 1);
    size_t length = 0;
    if (!name)
        return cj_fail_memory();
    for (const char *at = given; *at; at++)
        if (*at != ' ')
            name[length++] = *at;
    if (cj_map_find(listed, name, length) != CJ_NONE)
        return CJ_OK;
    cj_text_printf(out, "CJ_BOUND_AS_(\"%s\", %u, %u, %d)\n", name,
                   table->in_elements ? 0 : table->bytes, table->in_elements ? table->bytes : 0,
                   table->ragged ? (int)table->detail : -1);
    return cj_map_add(listed, out->arena, name, length, 0);
}

static bool is_exact(const cj_spec_table *table) {
    return !table->scalar && table->length == CJ_LENGTH_EXACT;
}

bool cj_compiles_lengths_in(const cj_request *request) {
    for (size_t i = 0; request->source->has_lengths && i < request->spec->count; i++)
        if (is_exact(&request->spec->tables[i]))
            return true;
    return false;
}

/* No kernel can call another, so a made-up length in another's body never reaches this one. */
static void add_other_kernels(cj_text *out, const char *text, const char *kernel) {
    size_t own_length = 0;
    kernel = cj_own_name(kernel, &own_length);
    size_t length = 0;
    for (const char *name = NULL; (name = cj_scan_kernel(&text, &length, &(bool){false}));)
        if (length != own_length || strncmp(name, kernel, length) != 0)
            cj_text_printf(out, " || ::cj_is_named(__func__, \"%.*s\")", (int)length, name);
}

static void define_stand_in(cj_text *out, const cj_request *request, cj_stand_in stand_in) {
    const cj_source *const source = request->source;
    cj_text_printf(out,
                   "template <class> struct cj_stand_in { static constexpr int cj_length = %d; };\n"
                   "#define CJ_MAY_STAND_IN_ (%s",
                   stand_in.length, stand_in.length > 0 && !stand_in.elsewhere ? "true" : "false");
    if (stand_in.elsewhere)
        add_other_kernels(out, source->text, request->kernel);
    for (size_t i = source->standard_count; stand_in.elsewhere && i < source->header_count; i++)
        add_other_kernels(out, source->headers[i].text, request->kernel);
    cj_text_add(out, ")\n");
    if (stand_in.ignore_asserts)
        cj_text_add(out, "#define static_assert(...) static_assert(true, \"\")\n");
}

cj_status cj_write_settings(cj_text *out, const cj_request *request, cj_stand_in stand_in) {
    const cj_spec_table *const tables = request->spec->tables;
    cj_map listed = {0};
    cj_text_add(out, "#line 1 \"" CJ_PRELUDE_NAME "\"\n");
    for (size_t i = 0; request->source->has_lengths && i < request->spec->count; i++)
        if (is_exact(&tables[i]))
            CJ_TRY(list_length(out, &listed, request->names[i], &tables[i]));
    cj_text_add(out, request->source->checked ? checked_prelude : "");
    define_stand_in(out, request, stand_in);
    for (size_t i = 0; i < request->spec->count; i++)
        if (tables[i].scalar)
            define_scalar(out, request->names[i], &tables[i]);
    return CJ_OK;
}
