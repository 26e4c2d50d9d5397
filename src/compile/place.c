/* Decides what a variant's kernel uses, and where each table goes. */
#include "compile/internal.h"

static cj_status match_values(const cj_request *request, const cj_unit *unit, uint32_t *value_of) {
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++)
        value_of[i] = CJ_NONE;
    for (uint32_t i = 0; i < request->spec->count; i++) {
        if (request->spec->tables[i].scalar)
            continue;
        const cj_probed_constant *const constant = &unit->probes.constants[i];
        CJ_TRY(request->values ? cj_check_value(&constant->type, &request->values[i]) : CJ_OK);
        if (constant->type.capacity == 0 && request->spec->tables[i].length == CJ_LENGTH_DECLARED)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "constant \"%s\" is unsized at some lengths only; declare it one way",
                           request->names[i]);
        if (value_of[constant->symbol] != CJ_NONE)
            return cj_fail(CJ_ERROR_INVALID,
                           "\"%s\" and \"%s\" are the same constant; bind it by one name",
                           request->names[value_of[constant->symbol]], request->names[i]);
        value_of[constant->symbol] = i;
    }
    return CJ_OK;
}

static cj_plan_table *new_table(const cj_request *request, const cj_unit *unit, uint32_t index,
                                cj_layout *layout) {
    const cj_variable *const variable = &unit->ptx.symbols[index].variable;
    const cj_use *const use = &layout->flow.uses[index];
    cj_plan_table *const table = &layout->plan.tables[layout->plan.count++];
    *table = (cj_plan_table){.bytes = variable->bytes,
                             .alignment = variable->alignment,
                             .escapes = use->lost || use->stored_to,
                             .tied = use->tied,
                             .far = use->in_function || request->spec->bank_only,
                             .pinned = cj_pin_reason(use->pin),
                             .tag = index};
    return table;
}

/* To the plan, a variable that the program keeps is a stored table in global memory. */
static void add_variable(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                         uint32_t index, cj_layout *layout) {
    const cj_symbol *const symbol = &unit->ptx.symbols[index];
    if (!cj_is_program_variable(symbol) || cj_variable_obstacle(symbol, &layout->flow.uses[index]))
        return;
    cj_plan_table *const table = new_table(request, unit, index, layout);
    table->name = cj_symbol_label(arena, symbol);
    table->bound = table->kept = true;
    table->wanted = CJ_HOME_GLOBAL;
}

cj_status cj_fail_unbound(const cj_request *request, const char *name) {
    return cj_fail(CJ_ERROR_UNBOUND,
                   "kernel \"%s\" uses constant \"%s\", which has no value; pass it in CJ_CONSTS, "
                   "or store it with cj_program_set",
                   request->kernel, name);
}

cj_status cj_fail_without_lengths(void) {
    return cj_fail(CJ_ERROR_UNSUPPORTED, "there is no any-length variant, as " CJ_NEEDS_LENGTHS
                                         "; use exact or adaptive sizing");
}

/* An any-length variant's launches check this for themselves. */
cj_status cj_check_share(const cj_spec_table *given, const cj_plan_table *table, const char *module,
                         const char *why) {
    if (given->length == CJ_LENGTH_EXACT && cj_exact_bytes(given) > table->bytes)
        return cj_fail(CJ_ERROR_LIMIT,
                       "\"%s\" has %s bytes, and %s has %s for it in the bank; it cannot "
                       "move to global memory: %s",
                       table->name, cj_digits(cj_exact_bytes(given)).text, module,
                       cj_digits(table->bytes).text, why);
    return CJ_OK;
}

cj_status cj_check_rows(const cj_request *request, cj_size_symbol size, uint32_t value,
                        const char *name) {
    if ((size.kind == CJ_SIZE_ROWS || size.kind == CJ_SIZE_OFFSETS) &&
        !request->spec->tables[value].ragged)
        return cj_fail(CJ_ERROR_MISMATCH,
                       "kernel \"%s\" reads constant \"%s\" by rows, but its value is a plain "
                       "array; bind it with CJ_RAGGED",
                       request->kernel, name);
    return CJ_OK;
}

/* An exact variant reaches a size only where the launch has none to give. */
static cj_status add_size(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          uint32_t index, cj_layout *layout) {
    const cj_size_symbol size = layout->sizes[index];
    const char *const name = cj_symbol_label(arena, &unit->ptx.symbols[size.array]);
    const uint32_t value = layout->value_of[size.array];
    if (value == CJ_NONE)
        return cj_fail_unbound(request, name);
    CJ_TRY(cj_check_rows(request, size, value, name));
    cj_plan_table *const table = new_table(request, unit, index, layout);
    table->name = cj_format(arena, "%s (size %d)", name, (int)size.kind);
    table->bound = true;
    table->reads = CJ_READS_UNIFORM;
    table->anchored = "it is a length";
    return table->name ? CJ_OK : cj_fail_memory();
}

static cj_status add_constant(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                              uint32_t index, cj_reading reading, cj_layout *layout) {
    const cj_symbol *const symbol = &unit->ptx.symbols[index];
    const cj_use *const use = &layout->flow.uses[index];
    cj_plan_table *const table = new_table(request, unit, index, layout);
    table->reads = reading.by_warp && !layout->plan.has_window ? CJ_READS_UNKNOWN : reading.reads;
    table->by_warp = reading.by_warp;
    table->known = layout->known[index];
    table->checked = layout->checks != NULL;
    if (layout->value_of[index] == CJ_NONE) {
        table->wanted = request->spec->bank_only ? CJ_HOME_BANK : (cj_home)request->spec->home;
        table->anchored = use->unclear ? cj_pin_reason(CJ_PIN_UNCLEAR) : NULL;
        table->name = cj_symbol_label(arena, symbol);
        return symbol->variable.unsized ? cj_fail_unbound(request, table->name) : CJ_OK;
    }
    const cj_spec_table *const given = &request->spec->tables[layout->value_of[index]];
    table->name = request->names[layout->value_of[index]];
    table->bound = !cj_is_in_code(table);
    table->kept = given->kept;
    table->wanted = (cj_home)given->home;
    table->on_device = given->on_device;
    table->anchored = cj_pointer_obstacle(symbol, use);
    table->varies = symbol->variable.unsized && given->length == CJ_LENGTH_ANY;
    table->bounded = symbol->variable.unsized && given->length == CJ_LENGTH_BOUNDED;
    if (symbol->variable.unsized && !table->varies)
        table->bytes = table->bounded ? given->bytes : cj_exact_bytes(given);
    return CJ_OK;
}

/* The array of a trace whose size the launch did not give, or CJ_NONE. */
static uint32_t unmeasured(const cj_request *request, const cj_unit *unit, const cj_layout *layout,
                           const cj_symbol *trace) {
    const uint32_t array = cj_is_length_trace(trace) ? cj_ptx_pointee(trace) : CJ_NONE;
    if (array == CJ_NONE || !unit->ptx.symbols[array].variable.unsized)
        return CJ_NONE;
    const uint32_t value = layout->value_of[array];
    return value == CJ_NONE || (cj_is_row_trace(trace) && !request->spec->tables[value].ragged)
               ? array
               : CJ_NONE;
}

static cj_status add_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                            cj_layout *layout) {
    const cj_ptx *const ptx = &unit->ptx;
    cj_readings readings;
    CJ_TRY(cj_ptx_divergence(arena, ptx, unit->probes.kernel, &layout->flow, &readings));
    layout->loads = layout->checks ? NULL : readings.loads;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        if (!layout->flow.reached[i])
            continue;
        if (layout->sizes[i].array != CJ_NONE)
            CJ_TRY(add_size(arena, request, unit, i, layout));
        else if (ptx->symbols[i].kind == CJ_SYMBOL_CONSTANT)
            CJ_TRY(add_constant(arena, request, unit, i, readings.symbols[i], layout));
        else
            add_variable(arena, request, unit, i, layout);
    }
    return CJ_OK;
}

/* A stand-in length leaves no trace in the code that it shaped. So translate with others, and see
 * that this kernel comes out the same. Not every source compiles at the small odd one. */
cj_status cj_ignores_stand_in(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                              const bool *reached, bool *same) {
    const bool elsewhere = unit->stand_in.elsewhere;
    cj_unit large;
    cj_unit odd;
    CJ_TRY(cj_translate(arena, request, (cj_stand_in){2 * CJ_STAND_IN_LENGTH, true, elsewhere},
                        &large));
    const cj_status status = cj_translate(arena, request, (cj_stand_in){3, true, elsewhere}, &odd);
    const bool have_odd = status == CJ_OK;
    /* These say nothing about the source. */
    if (status == CJ_ERROR_MEMORY || status == CJ_ERROR_STOPPED || status == CJ_ERROR_UNAVAILABLE)
        return status;
    *same = cj_ptx_same_reach(&unit->ptx, reached, &large.ptx) &&
            (!have_odd || cj_ptx_same_reach(&unit->ptx, reached, &odd.ptx));
    return CJ_OK;
}

static cj_status check_stand_in(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                                const cj_layout *layout) {
    bool same = false;
    CJ_TRY(cj_ignores_stand_in(arena, request, unit, layout->flow.reached, &same));
    if (same)
        return CJ_OK;
    if (unit->stand_in.elsewhere)
        return cj_fail_without_lengths();
    const char *separator = "";
    cj_error_start("kernel \"%s\" depends on the length of a constant that has no value: ",
                   request->kernel);
    for (const cj_symbol *trace = unit->ptx.symbols;
         trace < unit->ptx.symbols + unit->ptx.symbol_count; trace++) {
        const uint32_t array = unmeasured(request, unit, layout, trace);
        if (array == CJ_NONE)
            continue;
        cj_error_append("%s\"%s\"", separator, cj_symbol_label(arena, &unit->ptx.symbols[array]));
        separator = " or ";
    }
    cj_error_append("; pass it in CJ_CONSTS, or store it with cj_program_set");
    return CJ_ERROR_UNBOUND;
}

cj_status cj_layout_start(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout) {
    const cj_ptx *const ptx = &unit->ptx;
    *layout = (cj_layout){
        .known = cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_known)),
        .value_of = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t)),
        .plan = {.tables = cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_plan_table)),
                 .arg_bytes =
                     request->kernel ? ptx->symbols[unit->probes.kernel].function.param_bytes : 0,
                 .param_limit = cj_param_limit(request->target->arch, ptx->version,
                                               request->target->driver_version),
                 .has_window = cj_ptx_has_window(ptx)},
        .placements = cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_placement))};
    if (!layout->known || !layout->value_of || !layout->plan.tables || !layout->placements)
        return cj_fail_memory();
    CJ_TRY(match_values(request, unit, layout->value_of));
    return cj_find_sizes(arena, ptx, &layout->sizes);
}

static cj_placement place(const cj_layout *layout, const cj_plan_table *table) {
    cj_placement placement = cj_placement_of(table);
    if (layout->batched && table->bound) {
        placement.home = CJ_HOME_GLOBAL;
        placement.in_item = table->offset;
    }
    return placement;
}

cj_status cj_place_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout) {
    CJ_TRY(cj_layout_start(arena, request, unit, layout));
    CJ_TRY(cj_find_known(arena, request, unit, layout));
    CJ_TRY(cj_ptx_flow(arena, &unit->ptx, unit->probes.kernel, &layout->flow));
    CJ_TRY(request->source->checked ? cj_plan_checks(arena, request, unit, layout) : CJ_OK);
    layout->used = layout->flow.reached;
    layout->batched = request->spec->batched;
    layout->plan.most_window = request->spec->small_window ? CJ_SMALL_WINDOW_BYTES : 0;
    layout->plan.arg_alignment = unit->ptx.symbols[unit->probes.kernel].function.param_alignment;
    CJ_TRY(add_tables(arena, request, unit, layout));
    if (cj_stood_in(unit))
        CJ_TRY(check_stand_in(arena, request, unit, layout));

    CJ_TRY(layout->batched ? cj_plan_batch(arena, unit, layout) : cj_plan_homes(&layout->plan));
    for (const cj_plan_table *table = layout->plan.tables;
         table < layout->plan.tables + layout->plan.count; table++)
        if (table->bound || table->home == CJ_HOME_GLOBAL || cj_is_in_code(table))
            layout->placements[layout->placement_count++] = place(layout, table);
    return CJ_OK;
}
