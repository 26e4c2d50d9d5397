/* Joins a source with device code that was compiled apart. If all of that is LTO-IR, the result is
 * PTX like any other. If not, it is a cubin, with every table in the bank. */
#include "compile/internal.h"

typedef enum linking { UNKNOWN, AS_IR, AS_BINARIES } linking;

/* LTO-IR becomes code only here, so the linker needs the source's rules of arithmetic. */
static cj_status list_arithmetic(cj_arena *arena, cj_strings given, cj_strings *list) {
    static const struct {
        const char *names, *own;
        bool if_fast;
    } rules[] = {{" -ftz --ftz ", "-ftz", true},
                 {" -prec-div --prec-div ", "-prec-div", false},
                 {" -prec-sqrt --prec-sqrt ", "-prec-sqrt", false},
                 {" -fmad --fmad ", "-fma", true}};
    for (size_t r = 0; r < sizeof rules / sizeof *rules; r++) {
        int value = -1;
        for (size_t i = 0; i < given.count; i++) {
            const size_t length = strcspn(given.items[i], "=");
            if (cj_is_among(given.items[i], length, rules[r].names))
                value = strcmp(given.items[i] + length, "=false") != 0;
            else if (value < 0 && strstr(given.items[i], "-use_fast_math"))
                value = rules[r].if_fast;
        }
        if (value >= 0)
            CJ_TRY(cj_strings_add(arena, list, cj_format(arena, "%s=%d", rules[r].own, value)));
    }
    return CJ_OK;
}

static cj_status list_options(cj_arena *arena, const cj_source *source, cj_strings *list) {
    for (size_t i = 0; i < source->assembler_options.count; i++) {
        const char *const option = source->assembler_options.items[i];
        const char *const value = strchr(option, '=') ? strchr(option, '=') + 1 : "";
        if (strstr(option, "ptxas"))
            CJ_TRY(cj_strings_add(arena, list, cj_format(arena, "-Xptxas=%s", value)));
        else if (strstr(option, "maxrregcount"))
            CJ_TRY(cj_strings_add(arena, list, cj_format(arena, "-maxrregcount=%s", value)));
    }
    return list_arithmetic(arena, source->options, list);
}

/* Links the source's own code and all the links. */
static cj_status run(cj_arena *arena, const cj_request *request, cj_bytes own, const char *option,
                     bool to_ptx, cj_compiled *linked) {
    const cj_source *const source = request->source;
    cj_link_input *const inputs = cj_arena_alloc(arena, source->link_count + 1, sizeof *inputs);
    if (!inputs)
        return cj_fail_memory();
    cj_linking call = {.arch = request->target->name, .inputs = inputs, .to_ptx = to_ptx};
    inputs[call.input_count++] = (cj_link_input){source->name, own};
    for (size_t i = 0; i < source->link_count; i++)
        inputs[call.input_count++] = source->links[i];
    CJ_TRY(list_options(arena, source, &call.options));
    CJ_TRY(option ? cj_strings_add(arena, &call.options, option) : CJ_OK);
    return cj_run_jitlink(arena, &call, linked);
}

static cj_status fail_link(cj_arena *arena, const cj_request *request, const char *log) {
    if (!log)
        return cj_fail_memory();
    (void)cj_fail_with_advice(arena, request, "linking failed", log);
    if (!strstr(log, "Multiple definition"))
        cj_error_append("\nEach link must be whole, and built with nvcc -dc for %s.",
                        request->target->name);
    return CJ_ERROR_COMPILE;
}

/* ---- As LTO-IR ---- */

/* Only nvJitLink can look into objects and archives. With no option, this asks it for PTX. */
static cj_status link_alone(cj_arena *arena, const cj_request *request, size_t index,
                            const char *option, cj_compiled *alone) {
    const cj_linking call = {request->target->name,
                             {&option, option != NULL},
                             &request->source->links[index],
                             1,
                             option == NULL};
    return cj_run_jitlink(arena, &call, alone);
}

cj_status cj_links_as_ir(cj_arena *arena, const cj_request *request, bool *as_ir) {
    cj_history *const history = request->history;
    if (request->source->link_count > 0 && history->linking == UNKNOWN) {
        cj_compiled alone = {.code = ""};
        for (size_t i = 0; alone.code && i < request->source->link_count; i++)
            CJ_TRY(link_alone(arena, request, i, NULL, &alone));
        history->linking = alone.code ? AS_IR : AS_BINARIES;
    }
    *as_ir = history->linking == AS_IR;
    return CJ_OK;
}

static bool is_declared_only(const cj_symbol *symbol) {
    return cj_token_is(symbol->first, ".extern");
}

/* The linker leaves such names to the assembler, which would define a missing variable. */
cj_status cj_link_ir(cj_arena *arena, const cj_request *request, cj_bytes ir, cj_unit *unit) {
    cj_compiled linked;
    cj_ptx ptx;
    CJ_TRY(run(arena, request, ir, NULL, true, &linked));
    if (!linked.code)
        return fail_link(arena, request, linked.log);
    unit->text = linked.code;
    CJ_TRY(cj_ptx_read(arena, unit->text, &ptx));
    for (const cj_symbol *symbol = ptx.symbols; symbol < ptx.symbols + ptx.symbol_count; symbol++)
        if (is_declared_only(symbol) && symbol->variable.bytes > 0 &&
            symbol->kind != CJ_SYMBOL_SHARED)
            return fail_link(arena, request,
                             cj_format(arena, "Undefined reference to '%s'", symbol->name));
    return CJ_OK;
}

/* ---- As binaries ---- */

static cj_status add_export(cj_arena *arena, const cj_request *request, cj_map *owners,
                            const char *symbol, uint32_t link) {
    const cj_source *const source = request->source;
    const uint32_t first = cj_map_find(owners, symbol, strlen(symbol));
    if (first == CJ_NONE)
        return cj_map_add(owners, arena, symbol, strlen(symbol), link + 1);
    return fail_link(arena, request,
                     cj_format(arena, "Multiple definition of '%s' in %s and in %s", symbol,
                               first == 0 ? source->name : source->links[first - 1].name,
                               source->links[link].name));
}

/* nvJitLink 13 would only print a name that is defined twice, and take one of the two. So each link
 * is first listed by itself. Versions that have no -r for that fail instead. */
static cj_status check_exports(cj_arena *arena, const cj_request *request, const cj_ptx *ptx) {
    const cj_source *const source = request->source;
    cj_map owners = {0};
    for (const cj_symbol *symbol = ptx->symbols; symbol < ptx->symbols + ptx->symbol_count;
         symbol++)
        if (cj_token_is(symbol->first, ".visible") ||
            (symbol->kind == CJ_SYMBOL_CONSTANT && symbol->variable.unsized))
            CJ_TRY(cj_map_add(&owners, arena, symbol->name, strlen(symbol->name), 0));
    for (uint32_t i = 0; i < source->link_count; i++) {
        cj_compiled alone;
        cj_contents contents = {0};
        const cj_status status = link_alone(arena, request, i, "-r", &alone);
        CJ_TRY(status == CJ_ERROR_UNSUPPORTED ? CJ_OK : status);
        if (alone.code)
            CJ_TRY(cj_read_cubin(arena, source->links[i].name,
                                 (cj_bytes){alone.code, alone.code_bytes}, &contents));
        for (const cj_part *part = contents.parts; part < contents.parts + contents.count; part++)
            CJ_TRY(part->exported ? add_export(arena, request, &owners, part->name, i) : CJ_OK);
    }
    return CJ_OK;
}

static cj_status link_sized(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                            size_t share, cj_bytes *cubin, cj_contents *contents) {
    cj_bytes own = {0};
    cj_compiled linked;
    CJ_TRY(cj_ptx_write_sized(arena, ptx, CJ_GUARD_BYTES, share, &own.data));
    own.size = strlen(own.data) + 1;
    CJ_TRY(run(arena, request, own, NULL, false, &linked));
    /* It refuses this option where no input needs it. */
    if (!linked.code && strstr(linked.log, "LTO"))
        CJ_TRY(run(arena, request, own, "-lto", false, &linked));
    if (!linked.code)
        return fail_link(arena, request, linked.log);
    *cubin = (cj_bytes){linked.code, linked.code_bytes};
    return cj_read_cubin(arena, "the linked program", *cubin, contents);
}

/* So that the host finds their true sizes and initial values. */
static cj_status add_definitions(cj_arena *arena, const cj_ptx *ptx, const cj_contents *contents,
                                 cj_unit *unit) {
    cj_text out = {.arena = arena};
    cj_text_printf(&out, "%s\n", unit->text);
    for (const cj_part *part = contents->parts; part < contents->parts + contents->count; part++) {
        const uint32_t own = cj_ptx_find(ptx, part->name);
        const bool is_public_constant = part->kind == CJ_PART_CONSTANT && !part->is_static &&
                                        strcmp(part->name, CJ_GUARD_NAME) != 0;
        if (own == CJ_NONE
                ? part->kind == CJ_PART_VARIABLE || is_public_constant
                : is_declared_only(&ptx->symbols[own]) && ptx->symbols[own].variable.bytes > 0)
            cj_declare_part(&out, part);
    }
    return cj_text_finish(&out, &unit->text);
}

/* One cubin serves all lengths: the unsized arrays share what the rest leaves of the bank. */
cj_status cj_link_binaries(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    cj_ptx ptx;
    cj_contents contents;
    CJ_TRY(cj_ptx_read(arena, unit->text, &ptx));
    CJ_TRY(check_exports(arena, request, &ptx));
    CJ_TRY(link_sized(arena, request, &ptx, CJ_GUARD_BYTES, &unit->cubin, &contents));
    size_t unsized = 0;
    for (uint32_t i = 0; i < ptx.symbol_count; i++)
        unsized += ptx.symbols[i].kind == CJ_SYMBOL_CONSTANT && ptx.symbols[i].variable.unsized;
    /* Whole blocks leave the padding as it is. */
    const size_t blocks =
        unsized ? (CJ_BANK_BYTES - contents.bank_bytes) / unsized / CJ_GUARD_BYTES : 0;
    if (blocks > 0)
        CJ_TRY(link_sized(arena, request, &ptx, (blocks + 1) * CJ_GUARD_BYTES, &unit->cubin,
                          &contents));
    return add_definitions(arena, &ptx, &contents, unit);
}
