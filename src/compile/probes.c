/* Reads from a program's PTX what the compiler was asked about its kernel and constants. */
#include "compile/internal.h"

/* What the driver gives every allocation. */
enum { CJ_MOST_GLOBAL_ALIGNMENT = 256 };

/* ---- The prelude's symbols, and the program's ---- */

bool cj_is_row_trace(const cj_symbol *symbol) {
    return symbol->kind == CJ_SYMBOL_GLOBAL && strstr(symbol->name, "10cj_in_rowsI");
}

bool cj_is_length_trace(const cj_symbol *symbol) {
    return cj_is_row_trace(symbol) ||
           (symbol->kind == CJ_SYMBOL_GLOBAL && strstr(symbol->name, "11cj_measuredI"));
}

bool cj_is_program_variable(const cj_symbol *symbol) {
    static const char *const made_up[] = {"$",   "__unnamed",         "__cudart_",      "__const",
                                          "_ZT", "cj_constant_probe", "cj_kernel_probe"};
    for (size_t i = 0; i < sizeof made_up / sizeof *made_up; i++)
        if (cj_starts_with(symbol->name, made_up[i]))
            return false;
    return symbol->kind == CJ_SYMBOL_GLOBAL && !symbol->variable.unsized &&
           !cj_is_length_trace(symbol);
}

const char *cj_pointer_obstacle(const cj_symbol *symbol, const cj_use *use) {
    if (use->unclear)
        return cj_pin_reason(CJ_PIN_UNCLEAR);
    if (use->in_initialiser)
        return cj_pin_reason(CJ_PIN_INITIALISER);
    return symbol->variable.alignment > CJ_MOST_GLOBAL_ALIGNMENT
               ? "it is aligned to more than 256 bytes"
               : NULL;
}

const char *cj_variable_obstacle(const cj_symbol *symbol, const cj_use *use) {
    if (symbol->variable.has_address)
        return "its initialiser holds an address";
    if (symbol->variable.bytes > CJ_MAX_VALUE_BYTES)
        return "it is larger than 1 GiB";
    return cj_pointer_obstacle(symbol, use);
}

/* A trace holds the address of its array, and then those of its sizes. PTX that a user wrote may
 * have anything under such a name. */
static void read_trace(const cj_ptx *ptx, const cj_symbol *trace, cj_size_symbol *sizes) {
    cj_size_symbol size = {CJ_NONE, cj_is_row_trace(trace) ? CJ_SIZE_ROWS : CJ_SIZE_LENGTH};
    for (const cj_token *token = trace->variable.initialiser; token && token < trace->end;
         token++) {
        if (token->kind != CJ_TOKEN_SYMBOL)
            continue;
        const cj_symbol *const symbol = &ptx->symbols[token->index];
        if (symbol->kind != CJ_SYMBOL_CONSTANT ||
            (size.array != CJ_NONE && symbol->variable.bytes != sizeof(uint32_t)))
            return;
        if (size.array == CJ_NONE) {
            size.array = token->index;
        } else {
            sizes[token->index] = size;
            size.kind = CJ_SIZE_OFFSETS;
        }
    }
}

cj_status cj_find_sizes(cj_arena *arena, const cj_ptx *ptx, cj_size_symbol **sizes) {
    *sizes = cj_arena_alloc(arena, ptx->symbol_count, sizeof **sizes);
    if (!*sizes)
        return cj_fail_memory();
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        (*sizes)[i].array = CJ_NONE;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (cj_is_length_trace(&ptx->symbols[i]))
            read_trace(ptx, &ptx->symbols[i], *sizes);
    return CJ_OK;
}

/* ---- Probes ---- */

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

/* Whether a name for this kind may mean the symbol. One for a constant may mean a variable. */
static bool answers_to(const cj_symbol *symbol, cj_symbol_kind kind) {
    return symbol->kind == kind || (kind == CJ_SYMBOL_CONSTANT && cj_is_program_variable(symbol));
}

cj_status cj_fail_unknown(cj_arena *arena, const cj_ptx *ptx, cj_symbol_kind kind,
                          const char *name) {
    const char *const noun = kind == CJ_SYMBOL_KERNEL ? "kernel" : "constant";
    const char *nearest = NULL;
    size_t best = SIZE_MAX;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const char *known = NULL;
        if (answers_to(&ptx->symbols[i], kind))
            CJ_TRY(cj_demangle(arena, ptx->symbols[i].name, &known));
        if (!known)
            continue;
        const size_t distance = strcmp(name, known) == 0 ? 0 : 1 + cj_name_distance(name, known);
        nearest = distance < best ? known : nearest;
        best = distance < best ? distance : best;
    }
    /* Past about half its letters, a name is another name and not a slip. */
    if (!nearest || best > 3 + strlen(name) / 2 || strpbrk(name, "<("))
        return cj_fail(
            CJ_ERROR_NOT_FOUND, "no %s \"%s\"; %s", noun, name,
            kind == CJ_SYMBOL_KERNEL
                ? "define it __global__, and check a template's arguments and any parameters' types"
                : "declare it __constant__, at namespace scope, or give a variable template its "
                  "arguments, as in \"name<float>\"");
    if (best == 0)
        return cj_fail(
            CJ_ERROR_NOT_FOUND, "cannot look up %s \"%s\" from the end of the source; %s", noun,
            name,
            kind == CJ_SYMBOL_KERNEL
                ? "give its namespace, or for one of several overloads its parameters, as in "
                  "\"name(float *, int)\""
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

/* A lookup learns such a name, and the variant is then compiled with the constant's own. */
static bool is_macro_for(cj_arena *arena, const char *name, const cj_symbol *symbol) {
    const char *own = NULL;
    if (strchr(name, ':') || cj_demangle(arena, symbol->name, &own) != CJ_OK || !own)
        return false;
    return strcmp(name, strchr(own, ':') ? strrchr(own, ':') + 1 : own) != 0;
}

/* For an unsized constant whose length the prelude did not find under the name that it is bound by.
 * A template's arguments have many spellings, and NVRTC 12.4 leaves them out. The launch then gives
 * the length, which serves wherever no constant expression needs it. */
static cj_status check_spelling(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                                const char *name, const cj_symbol *symbol) {
    if (strchr(name, '<'))
        return cj_stood_in(unit)
                   ? cj_fail(CJ_ERROR_NOT_FOUND,
                             "the source uses a CJ_LEN as a constant expression, and NVRTC has "
                             "another spelling for \"%s\"; write its template arguments without "
                             "aliases, and use NVRTC 13",
                             name)
                   : CJ_OK;
    if (!request->kernel && is_macro_for(arena, name, symbol))
        return CJ_OK;
    return cj_fail(CJ_ERROR_NOT_FOUND,
                   "\"%s\" is another name for constant \"%s\"; bind it by its full name", name,
                   cj_symbol_label(arena, symbol));
}

static cj_status read_constant(cj_arena *arena, const cj_unit *unit, const cj_request *request,
                               size_t index, cj_probed_constant *constant) {
    const cj_ptx *const ptx = &unit->ptx;
    const char *const name = request->names[index];
    const cj_symbol *probe = NULL;
    CJ_TRY(find_probe(ptx, cj_name_probe(name, false).text, &probe));
    constant->symbol = cj_ptx_pointee(probe);
    if (constant->symbol == CJ_NONE ||
        !answers_to(&ptx->symbols[constant->symbol], CJ_SYMBOL_CONSTANT))
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "\"%s\" is not declared __constant__, so it cannot be bound", name);

    constant_probe answer;
    cj_ptx_initial_bytes(probe, &answer, sizeof answer);
    const cj_symbol *const symbol = &ptx->symbols[constant->symbol];
    if (symbol->variable.unsized && !answer.length_found && request->source->has_lengths &&
        request->spec->tables[index].length == CJ_LENGTH_EXACT)
        CJ_TRY(check_spelling(arena, request, unit, name, symbol));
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
        .whole_only = symbol->variable.has_address,
        .variable = symbol->kind == CJ_SYMBOL_GLOBAL,
    };
    return CJ_OK;
}

static cj_status read_kernel(cj_arena *arena, const cj_ptx *ptx, const char *name,
                             cj_probes *probes) {
    const cj_symbol *probe = NULL;
    CJ_TRY(find_probe(ptx, cj_name_probe(name, true).text, &probe));
    probes->kernel = cj_ptx_pointee(probe);
    if (probes->kernel == CJ_NONE || ptx->symbols[probes->kernel].kind != CJ_SYMBOL_KERNEL ||
        !ptx->symbols[probes->kernel].function.body)
        return cj_fail(CJ_ERROR_NOT_FOUND, "\"%s\" is not a __global__ function with a body", name);

    /* The kernel's address and the count come first. */
    probes->arg_count = probe->variable.bytes / sizeof(uint64_t) - 2;
    uint64_t *const codes = cj_arena_alloc(arena, probe->variable.bytes, 1);
    probes->args = cj_arena_alloc(arena, 2 * probes->arg_count, sizeof *probes->args);
    if (!codes || !probes->args)
        return cj_fail_memory();
    cj_ptx_initial_bytes(probe, codes, probe->variable.bytes);
    for (size_t i = 0; i < probes->arg_count; i++) {
        probes->args[i] = decode(codes[i + 2]);
        probes->args[probes->arg_count + i] = decode(codes[i + 2] >> 40);
    }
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
    cj_ptx_initial_bytes(trace, &answer, sizeof answer);
    if (answer.seen_unsized && !array->variable.unsized)
        return cj_fail(CJ_ERROR_COMPILE,
                       "CJ_LEN is applied to \"%s\" before its size is given; give the size in its "
                       "first declaration, or in none",
                       cj_symbol_label(arena, array));
    return CJ_OK;
}

/* Makes room for the answers. */
static cj_status start_probes(cj_arena *arena, const cj_request *request, cj_probes *probes) {
    *probes = (cj_probes){
        .constants = cj_arena_alloc(arena, request->spec->count, sizeof *probes->constants),
        .kernel = CJ_NONE};
    return probes->constants ? CJ_OK : cj_fail_memory();
}

static cj_status read_probes(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    const cj_ptx *const ptx = &unit->ptx;
    cj_probes *const probes = &unit->probes;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        CJ_TRY(check_length(arena, ptx, &ptx->symbols[i]));
    CJ_TRY(start_probes(arena, request, probes));
    for (size_t i = 0; i < request->spec->count; i++)
        if (!request->spec->tables[i].scalar)
            CJ_TRY(read_constant(arena, unit, request, i, &probes->constants[i]));
    return request->kernel ? read_kernel(arena, ptx, request->kernel, probes) : CJ_OK;
}

/* ---- A program that is PTX has no probes, so its declarations give what they can ---- */

#define SEVERAL (CJ_NONE - 1)

/* The symbols of one kind. */
typedef struct finder {
    const cj_ptx *ptx;
    cj_symbol_kind kind;
    cj_map labels; /* filled when it is first needed; a symbol, or SEVERAL */
} finder;

static cj_status list_labels(cj_arena *arena, finder *f) {
    for (uint32_t i = 0; i < f->ptx->symbol_count; i++) {
        if (!answers_to(&f->ptx->symbols[i], f->kind))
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
    if (*index != CJ_NONE && answers_to(&f->ptx->symbols[*index], f->kind))
        return CJ_OK;
    if (f->labels.count == 0)
        CJ_TRY(list_labels(arena, f));
    *index = cj_map_find(&f->labels, name, strlen(name));
    if (*index == CJ_NONE && strpbrk(name, "<("))
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "no \"%s\"; in PTX or a binary, a template's instance or an overload goes "
                       "by its mangled name",
                       name);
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
    constant->type = (cj_constant_type){.element = element,
                                        .scalar = element,
                                        .capacity = (uint32_t)symbol->variable.bytes,
                                        .whole_only = symbol->variable.has_address,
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

static cj_status probe_ptx(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                           cj_probes *probes) {
    CJ_TRY(start_probes(arena, request, probes));
    finder constants = {.ptx = ptx, .kind = CJ_SYMBOL_CONSTANT};
    for (size_t i = 0; i < request->spec->count; i++)
        CJ_TRY(probe_constant(arena, &constants, request->names[i], &probes->constants[i]));
    return request->kernel ? probe_kernel(arena, ptx, request->kernel, probes) : CJ_OK;
}

cj_status cj_read_probes(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    CJ_TRY(request->source->is_ptx ? probe_ptx(arena, request, &unit->ptx, &unit->probes)
                                   : read_probes(arena, request, unit));
    for (size_t i = 0; i < request->spec->count; i++)
        unit->probes.constants[i].type.in_module =
            unit->cubin.data && unit->probes.constants[i].type.variable;
    unit->is_read = true;
    return CJ_OK;
}
