/* Gives the compilers the values that a spec has. The PTX writer turns each load of them into a
 * number, and that alone makes the results right. The front end is told them too, for speed: only
 * it turns a division into a multiplication, or unrolls a loop and keeps its array in registers. */
#include <inttypes.h>

#include "compile/internal.h"

/* The front end's time grows faster than their number. */
enum { MOST_ASSUMPTIONS = 128 };

#define ASSUMER "cj_assume_values"
#define ASSUMER_HEAD "__host__ __device__ __forceinline__ void " ASSUMER "()"

/* ---- What is known ---- */

/* All of the constant: the spec's bytes, and then the rest of its initialiser. */
static cj_status know_whole(cj_arena *arena, const cj_symbol *symbol, size_t size, cj_bytes given,
                            cj_known *known) {
    unsigned char *const values = cj_arena_alloc(arena, size, 1);
    if (!values)
        return cj_fail_memory();
    if (!symbol->variable.unsized)
        cj_ptx_initial_bytes(symbol, values, size);
    memcpy(values, given.data, given.size < size ? given.size : size);
    *known = (cj_known){values, NULL, size};
    return CJ_OK;
}

static cj_status know_bound(cj_arena *arena, const cj_request *request, uint32_t index,
                            const cj_symbol *symbol, cj_known *known) {
    const cj_spec_table *const table = &request->spec->tables[index];
    const unsigned char *const values = cj_baked_values(request->spec, table);
    const size_t size = symbol->variable.unsized ? cj_exact_bytes(table) : symbol->variable.bytes;
    if (table->home != CJ_HOME_CODE) {
        *known = (cj_known){values, values + table->baked, table->baked};
        return CJ_OK;
    }
    if (size > CJ_MOST_BAKED_BYTES)
        return cj_fail_too_much_code(request->names[index], size);
    return know_whole(arena, symbol, size, (cj_bytes){(const char *)values, table->baked}, known);
}

/* Nothing can change it, but for the owner of a prepared kernel. */
static bool bakes_unbound(const cj_spec *spec, const cj_variable *variable) {
    return spec->home == CJ_HOME_CODE && !spec->bank_only && !variable->unsized &&
           !variable->has_address && variable->bytes > 0 && variable->bytes <= CJ_SHORT_BAKED_BYTES;
}

cj_status cj_find_known(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        cj_layout *layout) {
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++) {
        const cj_symbol *const symbol = &unit->ptx.symbols[i];
        const uint32_t value = layout->value_of[i];
        if (symbol->kind != CJ_SYMBOL_CONSTANT || layout->sizes[i].array != CJ_NONE)
            continue;
        if (value != CJ_NONE && cj_is_baked(&request->spec->tables[value]))
            CJ_TRY(know_bound(arena, request, value, symbol, &layout->known[i]));
        else if (value == CJ_NONE && bakes_unbound(request->spec, &symbol->variable))
            CJ_TRY(know_whole(arena, symbol, symbol->variable.bytes, (cj_bytes){"", 0},
                              &layout->known[i]));
    }
    return CJ_OK;
}

cj_status cj_refuse_baking(const cj_request *request, const char *why) {
    for (uint32_t i = 0; i < request->spec->count; i++)
        if (cj_is_baked(&request->spec->tables[i]))
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "\"%s\" cannot be compiled into the code: %s; leave its home on auto",
                           request->names[i], why);
    return CJ_OK;
}

/* ---- Telling the front end ---- */

typedef struct assumptions {
    cj_text out;
    size_t count;
    const bool *is_read;
    const uint8_t *risks;
    cj_map seen; /* each word, by its name and offset, that is stated or must not be */
} assumptions;

/* The compiler uses an assumption only for loads of the same width. With `only_risky`, this notes
 * the words to leave out, and states none. */
static cj_status assume(assumptions *a, const char *name, const cj_known *known,
                        const cj_instruction *in, const cj_load *load, bool only_risky) {
    static const char *const types[] = {
        [1] = "char", [2] = "short", [4] = "int", [8] = "long long"};
    for (uint32_t lane = 0; lane < load->lanes && a->count < MOST_ASSUMPTIONS; lane++) {
        const cj_token *const to = cj_ptx_lane_read(in, a->is_read, lane);
        uint64_t bits = 0;
        if (!to || !cj_known_lane(known, load, lane, &bits) || !types[load->width] ||
            (only_risky &&
             !(a->risks[to->index] & (CJ_RISKY | (bits == 0 ? CJ_RISKY_IF_ZERO : 0)))))
            continue;
        const char *const word =
            cj_format(a->out.arena, "(const char *)__builtin_addressof(::%s) + %" PRIu64, name,
                      load->offset + (uint64_t)lane * load->width);
        if (!word)
            return cj_fail_memory();
        if (cj_map_find(&a->seen, word, strlen(word)) != CJ_NONE)
            continue;
        CJ_TRY(cj_map_add(&a->seen, a->out.arena, word, strlen(word), 0));
        if (!only_risky)
            cj_text_printf(&a->out,
                           "__builtin_assume(*(const unsigned %s *)(%s) == 0x%" PRIx64 "U);\n",
                           types[load->width], word, bits);
        a->count += !only_risky;
    }
    return CJ_OK;
}

/* One for each word that the kernel reads at a fixed address, in the order of its code. Only a
 * bound name will do, as its probe has shown which constant it means at the end of the source. */
static cj_status list_assumptions(const cj_request *request, const cj_unit *unit,
                                  const cj_layout *layout, assumptions *a) {
    const cj_function *const kernel = &unit->ptx.symbols[unit->probes.kernel].function;
    CJ_TRY(cj_ptx_find_read(a->out.arena, kernel, &a->is_read));
    CJ_TRY(cj_ptx_find_risks(a->out.arena, kernel, &a->risks));
    for (size_t i = 0; i < 2 * kernel->instruction_count; i++) {
        const cj_instruction *const in = &kernel->instructions[i % kernel->instruction_count];
        cj_load load;
        if (cj_ptx_direct_load(in, &load) && layout->value_of[load.symbol] != CJ_NONE)
            CJ_TRY(assume(a, request->names[layout->value_of[load.symbol]],
                          &layout->known[load.symbol], in, &load, i < kernel->instruction_count));
    }
    return CJ_OK;
}

/* Each function that has the kernel's name starts by calling the assumer. Lines stay as they are.
 */
static void add_with_calls(cj_text *out, const char *text, const char *kernel) {
    size_t length = 0;
    const char *const name = cj_own_name(kernel, &length);
    for (const char *body = NULL; (body = cj_scan_body(text, name, length)); text = body) {
        cj_text_add_bytes(out, text, (size_t)(body - text));
        cj_text_add(out, " ::" ASSUMER "();");
    }
    cj_text_add(out, text);
}

static cj_status edit_source(cj_arena *arena, const char *kernel, const char *stated,
                             cj_source *source) {
    cj_header *const headers = cj_arena_alloc(arena, source->header_count, sizeof *headers);
    if (!headers)
        return cj_fail_memory();
    for (size_t i = 0; i < source->header_count; i++) {
        cj_text header = {.arena = arena};
        headers[i] = source->headers[i];
        if (i < source->standard_count)
            continue;
        add_with_calls(&header, headers[i].text, kernel);
        CJ_TRY(cj_text_finish(&header, &headers[i].text));
    }
    source->headers = headers;
    cj_text text = {.arena = arena};
    cj_text_add(&text, ASSUMER_HEAD ";\n");
    add_with_calls(&text, source->text, kernel);
    cj_text_printf(&text, "\n#line 1 \"" CJ_PRELUDE_NAME "\"\n" ASSUMER_HEAD " {\n%s}\n", stated);
    return cj_text_finish(&text, &source->text);
}

/* Knowing a value, the compiler may shrink or drop a function's static variable, which other
 * variants must go on sharing. */
static cj_status reaches_static(cj_arena *arena, const cj_unit *unit, bool *reaches) {
    bool *reached = NULL;
    CJ_TRY(cj_ptx_reach(arena, &unit->ptx, unit->probes.kernel, &reached));
    *reaches = false;
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++)
        *reaches |= reached[i] && cj_is_program_variable(&unit->ptx.symbols[i]) &&
                    cj_is_function_static(unit->ptx.symbols[i].name);
    return CJ_OK;
}

cj_status cj_translate_with_values(cj_arena *arena, cj_request *request, cj_unit *unit) {
    if (request->source->is_ptx || request->spec->baked == 0)
        return CJ_OK;
    cj_layout layout;
    assumptions a = {.out = {.arena = arena}};
    bool has_static = false;
    CJ_TRY(cj_layout_start(arena, request, unit, &layout));
    CJ_TRY(cj_find_known(arena, request, unit, &layout));
    CJ_TRY(list_assumptions(request, unit, &layout, &a));
    CJ_TRY(reaches_static(arena, unit, &has_static));
    if (a.count == 0 || has_static)
        return CJ_OK;

    cj_source *const source = cj_arena_alloc(arena, 1, sizeof *source);
    const char *stated = NULL;
    CJ_TRY(source ? cj_text_finish(&a.out, &stated) : cj_fail_memory());
    *source = *request->source;
    CJ_TRY(edit_source(arena, request->kernel, stated, source));
    cj_request told = *request;
    told.source = source;
    told.has_values = true;
    cj_unit better;
    const cj_status status = cj_translate(arena, &told, cj_stand_in_for(told.spec), &better);
    if (status == CJ_OK) {
        *request = told;
        *unit = better;
    } else if (status == CJ_ERROR_COMPILE) {
        /* The compiler's log may quote the values. */
        cj_log(request->logger, CJ_LOG_INFO,
               "%s: the front end could not be told the values of \"%s\", so only the assembler "
               "has them",
               source->name, request->kernel);
    }
    return status == CJ_ERROR_COMPILE ? CJ_OK : status;
}
