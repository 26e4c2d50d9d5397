#include "build/ptx_input.h"

#include "ptx/variable.h"

#define SEVERAL (CJ_NONE - 1)

/* The symbols of one kind. */
typedef struct finder {
    const cj_ptx *ptx;
    cj_symbol_kind kind;
    cj_map labels; /* filled when it is first needed; a symbol, or SEVERAL */
} finder;

static cj_status list_labels(cj_arena *arena, finder *f) {
    for (uint32_t i = 0; i < f->ptx->symbol_count; i++) {
        if (!cj_answers_to(&f->ptx->symbols[i], f->kind))
            continue;
        const char *const label = cj_symbol_label(arena, &f->ptx->symbols[i]);
        const bool taken = cj_map_find(&f->labels, label, strlen(label)) != CJ_NONE;
        CJ_TRY(cj_map_add(&f->labels, arena, label, strlen(label), taken ? SEVERAL : i));
    }
    return CJ_OK;
}

/* By its name in the PTX, or in the source if only one symbol has that. */
static cj_status find(cj_arena *arena, finder *f, const char *name, uint32_t *index) {
    *index = cj_ptx_find(f->ptx, name);
    if (*index != CJ_NONE && cj_answers_to(&f->ptx->symbols[*index], f->kind))
        return CJ_OK;
    if (f->labels.count == 0)
        CJ_TRY(list_labels(arena, f));
    *index = cj_map_find(&f->labels, name, strlen(name));
    if (*index == CJ_NONE && strchr(name, '<'))
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "no \"%s\"; in PTX, a template's instance goes by its mangled name", name);
    return *index < SEVERAL ? CJ_OK : cj_fail_unknown(arena, f->ptx, f->kind, name);
}

/* Compilers write untyped bytes for every array, and some write .b32 for a float. */
static cj_type type_of(const cj_variable *variable) {
    if (variable->is_array)
        return (cj_type){(uint32_t)variable->bytes, CJ_KIND_ANY};
    if (variable->scalar_class == 'f')
        return (cj_type){(uint32_t)variable->bytes, CJ_KIND_FLOAT};
    return (cj_type){(uint32_t)variable->bytes,
                     variable->scalar_class == 'b' ? CJ_KIND_ANY : CJ_KIND_WORD};
}

static cj_status probe_constant(cj_arena *arena, finder *constants, const char *name,
                                cj_probed_constant *constant) {
    CJ_TRY(find(arena, constants, name, &constant->symbol));
    const cj_symbol *const symbol = &constants->ptx->symbols[constant->symbol];
    if (symbol->variable.bytes > CJ_MAX_VALUE_BYTES)
        return cj_fail(CJ_ERROR_LIMIT, "constant \"%s\" is larger than 1 GiB", name);
    const bool typed = !symbol->variable.is_array && symbol->variable.scalar_class == 'f';
    const cj_type element = typed ? type_of(&symbol->variable) : (cj_type){1, CJ_KIND_ANY};
    char none = 0;
    constant->type = (cj_constant_type){.element = element,
                                        .scalar = element,
                                        .capacity = (uint32_t)symbol->variable.bytes,
                                        .whole_only = !cj_ptx_initial_bytes(symbol, &none, 0),
                                        .variable = symbol->kind == CJ_SYMBOL_GLOBAL};
    return CJ_OK;
}

static cj_status probe_kernel(cj_arena *arena, const cj_ptx *ptx, const char *name,
                              cj_probes *probes) {
    CJ_TRY(find(arena, &(finder){.ptx = ptx, .kind = CJ_SYMBOL_KERNEL}, name, &probes->kernel));
    const cj_function *const kernel = &ptx->symbols[probes->kernel].function;
    if (!kernel->body)
        return cj_fail(CJ_ERROR_NOT_FOUND, "kernel \"%s\" has no body in this PTX", name);
    for (const cj_token *param = kernel->params; param < kernel->params_end; param++) {
        cj_variable variable;
        if (!cj_ptx_read_variable(&param, kernel->params_end, &variable))
            return cj_fail(CJ_ERROR_COMPILE, "cannot read parameter %zu of kernel \"%s\"",
                           probes->arg_count + 1, name);
        probes->args = cj_arena_grow(arena, probes->args, probes->arg_count, sizeof *probes->args);
        if (!probes->args)
            return cj_fail_memory();
        probes->args[probes->arg_count++] = type_of(&variable);
    }
    return CJ_OK;
}

cj_status cj_probe_ptx(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                       cj_probes *probes) {
    CJ_TRY(cj_probes_start(arena, request, probes));
    finder constants = {.ptx = ptx, .kind = CJ_SYMBOL_CONSTANT};
    for (size_t i = 0; i < request->value_count; i++)
        CJ_TRY(probe_constant(arena, &constants, request->values[i].name, &probes->constants[i]));
    return request->kernel ? probe_kernel(arena, ptx, request->kernel, probes) : CJ_OK;
}
