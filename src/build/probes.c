#include "build/probes.h"

#include <stdio.h>

#include "base/names.h"
#include "build/generate.h"
#include "build/variables.h"
#include "ptx/demangle.h"
#include "ptx/variable.h"

/* The layout of the prelude's cj_constant_probe. */
typedef struct constant_probe {
    uint64_t address, element, scalar, read_only, length_found;
    char type_name[CJ_TYPE_NAME_BYTES];
} constant_probe;

static cj_type decode(uint64_t code) {
    return (cj_type){(uint32_t)(code >> 8), (cj_kind)(code & 0xff)};
}

const char *cj_symbol_label(cj_arena *arena, const cj_symbol *symbol) {
    const char *name = NULL;
    return cj_demangle(arena, symbol->name, &name) == CJ_OK && name ? name : symbol->name;
}

bool cj_answers_to(const cj_symbol *symbol, cj_symbol_kind kind) {
    return symbol->kind == kind || (kind == CJ_SYMBOL_CONSTANT && cj_is_program_variable(symbol));
}

cj_status cj_fail_unknown(cj_arena *arena, const cj_ptx *ptx, cj_symbol_kind kind,
                          const char *name) {
    const char *const noun = kind == CJ_SYMBOL_KERNEL ? "kernel" : "constant";
    const char *nearest = NULL;
    size_t best = SIZE_MAX;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const char *known = NULL;
        if (cj_answers_to(&ptx->symbols[i], kind))
            CJ_TRY(cj_demangle(arena, ptx->symbols[i].name, &known));
        if (!known)
            continue;
        const size_t distance = strcmp(name, known) == 0 ? 0 : 1 + cj_name_distance(name, known);
        nearest = distance < best ? known : nearest;
        best = distance < best ? distance : best;
    }
    /* Past about half its letters, a name is another name and not a slip. */
    if (!nearest || best > 3 + strlen(name) / 2 || strchr(name, '<'))
        return cj_fail(CJ_ERROR_NOT_FOUND, "no %s \"%s\"; %s", noun, name,
                       kind == CJ_SYMBOL_KERNEL
                           ? "define it __global__, and check a template's arguments"
                           : "declare it __constant__, at namespace scope");
    if (best == 0)
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "cannot look up %s \"%s\" from the end of the source; %s", noun, name,
                       kind == CJ_SYMBOL_KERNEL
                           ? "give its namespace, or rename its overloads"
                           : "declare it at namespace scope, and give its namespace");
    return cj_fail(CJ_ERROR_NOT_FOUND, "no %s \"%s\"; did you mean \"%s\"?", noun, name, nearest);
}

static cj_status find_probe(const cj_ptx *ptx, const char *name, const cj_symbol **probe) {
    const uint32_t index = cj_ptx_find(ptx, name);
    if (index == CJ_NONE)
        return cj_fail(CJ_ERROR_COMPILE, "the compiler stopped before the end of the source");
    *probe = &ptx->symbols[index];
    return CJ_OK;
}

static cj_status read_constant(cj_arena *arena, const cj_ptx *ptx, const cj_value *value,
                               size_t index, bool any_length, cj_probed_constant *constant) {
    const char *const name = value->name;
    char probe_name[48];
    (void)snprintf(probe_name, sizeof probe_name, CJ_CONSTANT_PROBE, index);
    const cj_symbol *probe = NULL;
    CJ_TRY(find_probe(ptx, probe_name, &probe));
    constant->symbol = cj_ptx_pointee(probe);
    if (value->guessed && (constant->symbol == CJ_NONE ||
                           ptx->symbols[constant->symbol].kind != CJ_SYMBOL_CONSTANT)) {
        constant->symbol = CJ_NONE;
        return CJ_OK;
    }
    if (constant->symbol == CJ_NONE ||
        !cj_answers_to(&ptx->symbols[constant->symbol], CJ_SYMBOL_CONSTANT))
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "\"%s\" is not declared __constant__, so it cannot be bound", name);

    constant_probe answer;
    (void)cj_ptx_initial_bytes(probe, &answer, sizeof answer);
    const cj_symbol *const symbol = &ptx->symbols[constant->symbol];
    if (symbol->variable.unsized && !answer.length_found && !value->name_only && !any_length)
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "\"%s\" is another name for constant \"%s\"; bind it by its full name", name,
                       cj_symbol_label(arena, symbol));
    if (decode(answer.element).size == 0 || symbol->variable.bytes > CJ_MAX_VALUE_BYTES)
        return cj_fail(
            CJ_ERROR_LIMIT,
            "constant \"%s\" must have elements of at least 1 byte, and at most 1 GiB in all",
            name);
    memcpy(constant->type_name, answer.type_name, sizeof answer.type_name);
    constant->type = (cj_constant_type){
        .element = decode(answer.element),
        .scalar = decode(answer.scalar),
        .capacity = (uint32_t)symbol->variable.bytes,
        .read_only = answer.read_only && !symbol->variable.unsized,
        .whole_only = !cj_ptx_initial_bytes(symbol, &answer, 0),
        .variable = symbol->kind == CJ_SYMBOL_GLOBAL,
    };
    return CJ_OK;
}

static cj_status read_kernel(cj_arena *arena, const cj_ptx *ptx, const char *name,
                             const char *symbol, cj_probes *probes) {
    const cj_symbol *probe = NULL;
    CJ_TRY(find_probe(ptx, CJ_KERNEL_PROBE, &probe));
    probes->kernel = cj_ptx_find(ptx, symbol);
    if (probes->kernel == CJ_NONE || ptx->symbols[probes->kernel].kind != CJ_SYMBOL_KERNEL ||
        !ptx->symbols[probes->kernel].function.body)
        return cj_fail(CJ_ERROR_NOT_FOUND, "\"%s\" is not a __global__ function with a body", name);

    probes->arg_count = probe->variable.bytes / sizeof(uint64_t) - 1;
    uint64_t *const codes = cj_arena_alloc(arena, probe->variable.bytes, 1);
    probes->args = cj_arena_alloc(arena, probes->arg_count, sizeof *probes->args);
    if (!codes || !probes->args)
        return cj_fail_memory();
    (void)cj_ptx_initial_bytes(probe, codes, probe->variable.bytes);
    for (size_t i = 0; i < probes->arg_count; i++)
        probes->args[i] = decode(codes[i + 1]);
    return CJ_OK;
}

static cj_status check_length(cj_arena *arena, const cj_ptx *ptx, const cj_symbol *trace) {
    if (!cj_is_length_trace(trace) || cj_ptx_pointee(trace) == CJ_NONE)
        return CJ_OK;
    const cj_symbol *const array = &ptx->symbols[cj_ptx_pointee(trace)];
    if (array->kind != CJ_SYMBOL_CONSTANT)
        return cj_fail(CJ_ERROR_COMPILE, "CJ_LEN takes a __constant__ array, and \"%s\" is not one",
                       cj_symbol_label(arena, array));
    struct {
        uint64_t address, seen_unsized;
    } answer;
    (void)cj_ptx_initial_bytes(trace, &answer, sizeof answer);
    if (answer.seen_unsized && !array->variable.unsized)
        return cj_fail(CJ_ERROR_COMPILE,
                       "CJ_LEN is applied to \"%s\" before its size is given; give the size in its "
                       "first declaration, or in none",
                       cj_symbol_label(arena, array));
    return CJ_OK;
}

cj_status cj_probes_start(cj_arena *arena, const cj_request *request, cj_probes *probes) {
    *probes = (cj_probes){
        .constants = cj_arena_alloc(arena, request->value_count, sizeof *probes->constants),
        .kernel = CJ_NONE};
    return probes->constants ? CJ_OK : cj_fail_memory();
}

cj_status cj_read_probes(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                         const char *kernel_symbol, cj_probes *probes) {
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        CJ_TRY(check_length(arena, ptx, &ptx->symbols[i]));
    CJ_TRY(cj_probes_start(arena, request, probes));
    for (size_t i = 0; i < request->value_count; i++)
        if (!request->values[i].scalar)
            CJ_TRY(read_constant(arena, ptx, &request->values[i], i, request->any_length,
                                 &probes->constants[i]));
    return request->kernel ? read_kernel(arena, ptx, request->kernel, kernel_symbol, probes)
                           : CJ_OK;
}
