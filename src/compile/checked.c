/* Reads that are out of bounds: the checks of a checked program, and in any program the warnings
 * for those that the PTX shows. */
#include "compile/internal.h"

static uint32_t element_bytes(const cj_unit *unit, const cj_layout *layout, uint32_t symbol) {
    const uint32_t value = layout->value_of[symbol];
    return value == CJ_NONE ? 0 : unit->probes.constants[value].type.element.size;
}

/* ---- Checks ---- */

static cj_status add_symbol(cj_arena *arena, cj_ptx *ptx, const char *name, cj_symbol_kind kind,
                            size_t bytes) {
    ptx->symbols = cj_arena_grow(arena, ptx->symbols, ptx->symbol_count, sizeof *ptx->symbols);
    if (!ptx->symbols || !name)
        return cj_fail_memory();
    ptx->symbols[ptx->symbol_count++] =
        (cj_symbol){.name = name,
                    .kind = kind,
                    .variable = {.bytes = bytes, .alignment = bytes < 8 ? bytes : CJ_VECTOR_BYTES}};
    return CJ_OK;
}

static bool needs_size(const cj_request *request, uint32_t index) {
    return cj_length_varies(&request->spec->tables[index]);
}

/* The record comes first, and then a size for each table whose length varies, in the spec's order.
 */
cj_status cj_add_check_symbols(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    CJ_TRY(add_symbol(arena, &unit->ptx, CJ_FAULTS_NAME, CJ_SYMBOL_GLOBAL, sizeof(cj_faults)));
    for (uint32_t i = 0; i < request->spec->count; i++)
        if (needs_size(request, i))
            CJ_TRY(add_symbol(arena, &unit->ptx, cj_format(arena, "cj$bytes_%u", i),
                              CJ_SYMBOL_CONSTANT, sizeof(uint32_t)));
    return CJ_OK;
}

static bool calls_function(const cj_ptx *ptx, const cj_flow *flow) {
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (flow->reached[i] && !flow->roots[i] && ptx->symbols[i].function.body)
            return true;
    return false;
}

static void list_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, cj_checks *checks) {
    for (uint32_t i = 0; i < checks->faults && checks->table_count < CJ_MOST_CHECKED_TABLES; i++) {
        const cj_symbol *const symbol = &unit->ptx.symbols[i];
        const uint32_t value = layout->value_of[i];
        if (symbol->kind != CJ_SYMBOL_CONSTANT || !layout->flow.reached[i] ||
            layout->sizes[i].array != CJ_NONE)
            continue;
        checks->tables[i] = (cj_checked_table){
            .name = value == CJ_NONE ? cj_symbol_label(arena, symbol) : request->names[value],
            .number = ++checks->table_count,
            .element_bytes = element_bytes(unit, layout, i),
            .bytes = symbol->variable.unsized && value != CJ_NONE
                         ? request->spec->tables[value].bytes
                         : symbol->variable.bytes,
            .size = CJ_NONE};
    }
}

/* PTX has no types, so for the tables that nothing is bound to, the front end is asked again. If it
 * cannot tell, reports count in bytes. */
static cj_status find_elements(cj_arena *arena, const cj_request *request,
                               const cj_checks *checks) {
    const size_t most = (size_t)request->spec->count + checks->table_count;
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_bytes(most));
    const char **const names = cj_arena_alloc(arena, most, sizeof *names);
    cj_checked_table **const asked = cj_arena_alloc(arena, most, sizeof(cj_checked_table *));
    if (!spec || !names || !asked)
        return cj_fail_memory();
    memcpy(spec, request->spec, cj_spec_bytes(request->spec->count));
    for (size_t i = 0; i < spec->count; i++)
        names[i] = request->names[i];
    for (cj_checked_table *table = checks->tables; table < checks->tables + checks->faults; table++)
        if (table->number > 0 && table->element_bytes == 0 && cj_is_qualified_name(table->name)) {
            asked[spec->count] = table;
            names[spec->count++] = table->name;
        }
    if (spec->count == request->spec->count)
        return CJ_OK;
    cj_request wider = *request;
    wider.spec = spec;
    wider.names = names;
    wider.values = NULL;
    cj_unit unit;
    const cj_status status = cj_translate(arena, &wider, cj_stand_in_for(spec), &unit);
    for (size_t i = request->spec->count; status == CJ_OK && i < spec->count; i++)
        asked[i]->element_bytes = unit.probes.constants[i].type.element.size;
    return status == CJ_ERROR_MEMORY || status == CJ_ERROR_STOPPED ? status : CJ_OK;
}

/* No code names the added symbols yet, so the flow is told of them. */
cj_status cj_plan_checks(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                         cj_layout *layout) {
    const cj_ptx *const ptx = &unit->ptx;
    cj_flow *const flow = &layout->flow;
    cj_checks *const checks = cj_arena_alloc(arena, 1, sizeof *checks);
    cj_checked_table *const tables = cj_arena_alloc(arena, ptx->symbol_count, sizeof *tables);
    bool *const reached = cj_arena_alloc(arena, ptx->symbol_count, sizeof *reached);
    if (!checks || !tables || !reached)
        return cj_fail_memory();
    uint32_t added = ptx->symbol_count - 1;
    while (ptx->symbols[added].kind != CJ_SYMBOL_GLOBAL)
        added--;
    *checks = (cj_checks){.kernel = request->kernel,
                          .file = request->source->name,
                          .hidden_file = CJ_PRELUDE_NAME,
                          .faults = added,
                          .tables = tables};
    flow->reached = memcpy(reached, flow->reached, ptx->symbol_count * sizeof *reached);
    reached[added] = true;
    flow->uses[added] = (cj_use){.stored_to = true, .in_function = calls_function(ptx, flow)};
    list_tables(arena, request, unit, layout, checks);
    CJ_TRY(find_elements(arena, request, checks));
    for (uint32_t i = 0; i < request->spec->count; i++) {
        const uint32_t array = unit->probes.constants[i].symbol;
        added += needs_size(request, i);
        if (!needs_size(request, i) || tables[array].number == 0 ||
            !ptx->symbols[array].variable.unsized)
            continue;
        tables[array].size = added;
        reached[added] = true;
        if (flow->uses[array].in_function)
            flow->uses[added] = (cj_use){.pin = CJ_PIN_FUNCTION, .in_function = true};
        layout->sizes[added] = (cj_size_symbol){array, CJ_SIZE_ELEMENTS};
    }
    layout->checks = checks;
    return cj_ptx_find_shadows(arena, ptx, flow, checks);
}

/* ---- Warnings ---- */

typedef struct warner {
    const cj_request *request;
    const cj_unit *unit;
    const cj_layout *layout;
    bool *warned; /* for each symbol */
    cj_text out;
} warner;

/* A length that varies is not known here, and the code may well test it first. */
static void warn_of_load(warner *w, const cj_instruction *in, const bool *is_read) {
    cj_load load;
    if (!cj_ptx_direct_load(in, &load) || w->warned[load.symbol] || load.width == 0)
        return;
    const cj_symbol *const symbol = &w->unit->ptx.symbols[load.symbol];
    const uint32_t value = w->layout->value_of[load.symbol];
    const cj_spec_table *const table = value == CJ_NONE ? NULL : &w->request->spec->tables[value];
    if (symbol->variable.unsized && (!table || table->length != CJ_LENGTH_EXACT || table->ragged))
        return;
    const uint64_t bytes = symbol->variable.unsized ? table->bytes : symbol->variable.bytes;
    const int64_t each = element_bytes(w->unit, w->layout, load.symbol) > 1
                             ? element_bytes(w->unit, w->layout, load.symbol)
                             : load.width;
    for (uint32_t lane = 0; lane < load.lanes && !w->warned[load.symbol]; lane++) {
        const uint64_t at = load.offset + (uint64_t)lane * load.width;
        if (at < bytes || !cj_ptx_lane_read(in, is_read, lane))
            continue;
        w->warned[load.symbol] = true;
        cj_text_printf(&w->out, "kernel \"%s\" has a read of %s[%lld], but that has %s element%s\n",
                       w->request->kernel,
                       table ? w->request->names[value] : cj_symbol_label(w->out.arena, symbol),
                       (long long)cj_floor_divide((int64_t)at, each),
                       cj_digits(bytes / (uint64_t)each).text, bytes == (uint64_t)each ? "" : "s");
    }
}

static void warn_of_unchecked(warner *w) {
    const cj_layout *const layout = w->layout;
    for (const cj_plan_table *table = layout->plan.tables;
         table < layout->plan.tables + layout->plan.count; table++)
        if (w->unit->ptx.symbols[table->tag].kind == CJ_SYMBOL_CONSTANT &&
            layout->used[table->tag] && layout->sizes[table->tag].array == CJ_NONE &&
            !cj_is_checked(layout, table->tag))
            cj_text_printf(
                &w->out, "kernel \"%s\" has reads of \"%s\" that are not checked, as %s\n",
                w->request->kernel, table->name,
                layout->checks
                    ? "its address is stored, returned, or given to code that constjit cannot see"
                    : "it is in a binary, or takes or calls a function's address");
}

cj_status cj_find_warnings(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                           const cj_layout *layout, const char **warnings) {
    warner w = {request,
                unit,
                layout,
                cj_arena_alloc(arena, unit->ptx.symbol_count, sizeof(bool)),
                {.arena = arena}};
    if (!w.warned)
        return cj_fail_memory();
    for (uint32_t i = 0; request->kernel && !unit->cubin.data && i < unit->ptx.symbol_count; i++) {
        const cj_function *const function = &unit->ptx.symbols[i].function;
        const bool *is_read = NULL;
        if (!layout->used[i] || !function->body)
            continue;
        CJ_TRY(cj_ptx_find_read(arena, function, &is_read));
        for (size_t at = 0; at < function->instruction_count; at++)
            warn_of_load(&w, &function->instructions[at], is_read);
    }
    if (request->kernel && request->source->checked)
        warn_of_unchecked(&w);
    return cj_text_finish(&w.out, warnings);
}
