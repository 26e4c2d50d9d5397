/* The module that a program's kernels share if they take functions' addresses or call through them,
 * since such an address is good only in the module that it came from.
 *
 * Each of their variants compiles the whole of that module, and must come out with the same cubin.
 * So nothing in the code may depend on the kernel, on what the launch binds or on its lengths.
 * Every kernel takes the same extra parameters: a pointer for each table and variable, and each
 * size. */
#include "compile/internal.h"

static const char why[] =
    "the kernel takes or calls a function's address, so it runs in its program's shared module";

cj_status cj_needs_shared_module(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                                 bool *needs) {
    bool *indirect = NULL;
    CJ_TRY(cj_ptx_find_indirect(arena, &unit->ptx, &indirect));
    *needs = !request->kernel || (indirect[unit->probes.kernel] && !request->spec->bank_only);
    return CJ_OK;
}

/* ---- The translation that all variants have in common ---- */

/* It has no probes, and unless `with_lengths` no tables. */
static cj_status describe(cj_arena *arena, const cj_request *request, bool with_lengths,
                          cj_request *common) {
    cj_source *const source = cj_arena_alloc(arena, 1, sizeof *source);
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_bytes(request->spec->count));
    const char **const names = cj_arena_alloc(arena, request->spec->count, sizeof *names);
    if (!source || !spec || !names)
        return cj_fail_memory();
    for (uint32_t i = 0; i < request->spec->count; i++) {
        const cj_spec_table *const table = &request->spec->tables[i];
        if (table->scalar || (with_lengths && table->length == CJ_LENGTH_EXACT)) {
            names[spec->count] = request->names[i];
            spec->tables[spec->count++] = *table;
        }
    }
    /* NVRTC derives the names of what is static from the first external one, and from the time if
     * it needs them before it has seen one. The last function instantiates templates. */
    cj_text text = {.arena = arena};
    cj_text_printf(&text,
                   "extern \"C\" __device__ void cj_first() {}\n"
                   "%sextern \"C\" __device__ void cj_instances() {\n",
                   request->source->text);
    for (size_t i = 0; i < request->instances.count; i++) {
        cj_text_add(&text, "(void)");
        cj_write_kernel_address(&text, request->instances.items[i]);
        cj_text_add(&text, ";\n");
    }
    cj_text_add(&text, "}\n");
    *source = *request->source;
    *common = (cj_request){.source = source,
                           .history = request->history,
                           .no_guesses = true,
                           .target = request->target,
                           .logger = request->logger,
                           .spec = spec,
                           .names = names};
    return cj_text_finish(&text, &source->text);
}

/* Those kernels, and the variables from which the host may read a function's address. A cubin that
 * is linked holds all kernels. */
static cj_status follow(cj_arena *arena, const cj_unit *unit, cj_layout *layout) {
    const cj_ptx *const ptx = &unit->ptx;
    bool *const roots = cj_arena_alloc(arena, ptx->symbol_count, sizeof *roots);
    CJ_TRY(roots ? cj_ptx_find_indirect(arena, ptx, &layout->indirect) : cj_fail_memory());
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const cj_symbol *const symbol = &ptx->symbols[i];
        roots[i] = (layout->indirect[i] || unit->cubin.data) &&
                   (symbol->kind == CJ_SYMBOL_KERNEL || cj_is_program_variable(symbol));
    }
    return cj_ptx_flow_from(arena, ptx, roots, &layout->flow);
}

/* Kernels that each take their own addresses can do with a second module. So one of them needs only
 * the lengths that its own code depends on. `kernel` is its symbol in another translation. If a
 * second module will not do, `reached` is left alone. */
static cj_status narrow_to_kernel(cj_arena *arena, const cj_ptx *ptx, const bool *indirect,
                                  const char *kernel, bool **reached) {
    bool borrows = false;
    const char *const wanted = cj_stable_name(arena, kernel);
    CJ_TRY(wanted ? cj_ptx_borrows_addresses(arena, ptx, indirect, &borrows) : cj_fail_memory());
    for (uint32_t i = 0; !borrows && i < ptx->symbol_count; i++) {
        const char *const name = cj_stable_name(arena, ptx->symbols[i].name);
        if (!name)
            return cj_fail_memory();
        if (strcmp(name, wanted) == 0)
            return cj_ptx_reach(arena, ptx, i, reached);
    }
    return CJ_OK;
}

/* Gives CJ_ERROR_UNBOUND if the module's code depends on a length that it was not given. `kernel`
 * is null, or the one for which a second module would do. */
static cj_status translate(cj_arena *arena, const cj_request *request, bool with_lengths,
                           const char *kernel, cj_unit *unit, cj_layout *layout) {
    cj_request common;
    bool same = true;
    CJ_TRY(describe(arena, request, with_lengths, &common));
    CJ_TRY(cj_translate(arena, &common, cj_stand_in_for(common.spec), unit));
    CJ_TRY(follow(arena, unit, layout));
    if (!cj_stood_in(unit))
        return CJ_OK;
    bool *own = NULL;
    CJ_TRY(kernel ? narrow_to_kernel(arena, &unit->ptx, layout->indirect, kernel, &own) : CJ_OK);
    CJ_TRY(cj_ignores_stand_in(arena, &common, unit, own ? own : layout->flow.reached, &same));
    return same ? CJ_OK
                : cj_fail(CJ_ERROR_UNBOUND,
                          "the kernels that take or call functions' addresses are compiled "
                          "together, and one uses a CJ_LEN as a constant expression; bind that "
                          "constant in the launches of all of them");
}

/* Gives the symbol of `to` that has the same name. One that only a probe named is added. */
static cj_status find_twin(cj_arena *arena, const cj_ptx *from, const cj_map *names, cj_ptx *to,
                           uint32_t *symbol) {
    const cj_symbol *const own = &from->symbols[*symbol];
    const char *const name = cj_stable_name(arena, own->name);
    if (!name)
        return cj_fail_memory();
    *symbol = cj_map_find(names, name, strlen(name));
    if (*symbol != CJ_NONE)
        return CJ_OK;
    to->symbols = cj_arena_grow(arena, to->symbols, to->symbol_count, sizeof *own);
    if (!to->symbols)
        return cj_fail_memory();
    *symbol = to->symbol_count++;
    to->symbols[*symbol] = (cj_symbol){
        .name = own->name, .kind = own->kind, .variable.unsized = own->variable.unsized};
    return CJ_OK;
}

/* The probes' answers stand, for the symbols of the common translation. */
static cj_status adopt(cj_arena *arena, const cj_request *request, cj_ptx common, cj_unit *unit) {
    cj_map names = {0};
    for (uint32_t i = 0; i < common.symbol_count; i++) {
        const char *const name = cj_stable_name(arena, common.symbols[i].name);
        CJ_TRY(name ? cj_map_add(&names, arena, name, strlen(name), i) : cj_fail_memory());
    }
    for (uint32_t i = 0; i < request->spec->count; i++)
        if (!request->spec->tables[i].scalar)
            CJ_TRY(
                find_twin(arena, &unit->ptx, &names, &common, &unit->probes.constants[i].symbol));
    CJ_TRY(request->kernel ? find_twin(arena, &unit->ptx, &names, &common, &unit->probes.kernel)
                           : CJ_OK);
    unit->ptx = common;
    return CJ_OK;
}

cj_status cj_use_common_translation(cj_arena *arena, const cj_request *request, cj_unit *unit,
                                    cj_layout *layout) {
    if (request->source->is_ptx)
        return CJ_OK;
    if (unit->stand_in.elsewhere)
        return cj_fail_without_lengths();
    cj_unit common;
    const char *const kernel = request->kernel ? unit->ptx.symbols[unit->probes.kernel].name : NULL;
    const cj_status status = translate(arena, request, false, NULL, &common, layout);
    CJ_TRY(status == CJ_ERROR_UNBOUND ? translate(arena, request, true, kernel, &common, layout)
                                      : status);
    unit->cubin = common.cubin;
    return adopt(arena, request, common.ptx, unit);
}

/* ---- Its layout ---- */

static bool is_size(const cj_layout *layout, const cj_plan_table *table) {
    return layout->sizes[table->tag].array != CJ_NONE;
}

/* What the module's code can reach, whoever launches it. */
static void list_tables(cj_arena *arena, const cj_ptx *ptx, cj_layout *layout) {
    cj_plan *const plan = &layout->plan;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const cj_symbol *const symbol = &ptx->symbols[i];
        const cj_use *const use = &layout->flow.uses[i];
        if (layout->flow.reached[i] &&
            (symbol->kind == CJ_SYMBOL_CONSTANT ||
             (cj_is_program_variable(symbol) && !cj_variable_obstacle(symbol, use))))
            plan->tables[plan->count++] =
                (cj_plan_table){.name = cj_symbol_label(arena, symbol),
                                .bytes = symbol->variable.bytes,
                                .alignment = symbol->variable.alignment,
                                .bound = true,
                                .tied = use->tied,
                                .far = use->in_function,
                                .anchored = cj_pointer_obstacle(symbol, use),
                                .tag = i};
    }
    cj_anchor_tied(plan);
}

static void assign_home(const cj_ptx *ptx, const cj_layout *layout, cj_plan_table *table) {
    table->home = table->slot_home = table->anchored ? CJ_HOME_BANK : CJ_HOME_PARAMS;
    table->reason = table->anchored ? table->anchored : why;
    table->alignment = cj_align_up(table->alignment, CJ_VECTOR_BYTES);
    if (is_size(layout, table)) {
        table->far |= layout->flow.uses[table->tag].pin != CJ_PIN_NONE;
        table->home = table->slot_home = CJ_HOME_PARAMS;
    } else if (!table->anchored) {
        table->home = CJ_HOME_GLOBAL;
        table->has_pointer = true;
    } else {
        /* No launch could put such an initial value back. */
        table->bound = !ptx->symbols[table->tag].variable.has_address;
    }
}

/* The unsized tables that must stay in the bank have equal shares of what is left of it. */
static void share_bank(cj_plan *plan) {
    size_t taken = CJ_GUARD_BYTES;
    size_t count = 0;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_BANK) {
            taken += table->bytes + table->alignment;
            count += table->bytes == 0;
        }
    const size_t share =
        count > 0 && taken + count < CJ_BANK_BYTES ? (CJ_BANK_BYTES - taken) / count : 1;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_BANK && table->bytes == 0)
            table->bytes = share;
}

/* Says what this launch gives for a table that the kernel may use. */
static cj_status fill(cj_arena *arena, const cj_request *request, const cj_ptx *ptx, bool expected,
                      const cj_layout *layout, cj_plan_table *table) {
    const cj_size_symbol size = layout->sizes[table->tag];
    const uint32_t array = size.array != CJ_NONE ? size.array : table->tag;
    const uint32_t value = layout->value_of[array];
    const char *const name = cj_symbol_label(arena, &ptx->symbols[array]);
    table->absent = value == CJ_NONE;
    if (table->absent)
        return ptx->symbols[array].variable.unsized && (expected || table->home == CJ_HOME_BANK)
                   ? cj_fail_unbound(request, name)
                   : CJ_OK;
    if (size.array != CJ_NONE)
        return cj_check_rows(request, size, value, name);
    table->name = request->names[value];
    table->on_device = request->spec->tables[value].on_device;
    if (!table->bound)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" cannot be bound: its initialiser holds an address, %s, and %s; "
                       "remove its initialiser",
                       name, table->anchored, why);
    return table->home == CJ_HOME_BANK && ptx->symbols[array].variable.unsized
               ? cj_check_share(&request->spec->tables[value], table, "the program's shared module",
                                table->anchored)
               : CJ_OK;
}

static cj_status fill_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                             cj_layout *layout) {
    const cj_ptx *const ptx = &unit->ptx;
    cj_needs needs;
    cj_readings readings;
    CJ_TRY(cj_ptx_find_needs(arena, ptx, layout->flow.reached, unit->probes.kernel, &needs));
    CJ_TRY(cj_ptx_divergence(arena, ptx, unit->probes.kernel, &layout->flow, &readings));
    layout->used = needs.possible;
    for (cj_plan_table *table = layout->plan.tables;
         table < layout->plan.tables + layout->plan.count; table++) {
        table->reads = readings.symbols[table->tag].reads;
        if (ptx->symbols[table->tag].kind == CJ_SYMBOL_CONSTANT && needs.possible[table->tag])
            CJ_TRY(fill(arena, request, ptx, needs.expected[table->tag], layout, table));
    }
    return CJ_OK;
}

cj_status cj_place_shared(cj_arena *arena, const cj_request *request, cj_unit *unit,
                          cj_layout *layout) {
    CJ_TRY(cj_use_common_translation(arena, request, unit, layout));
    const cj_ptx *const ptx = &unit->ptx;
    CJ_TRY(cj_layout_start(arena, request, unit, layout));
    CJ_TRY(follow(arena, unit, layout));
    if (request->kernel && !layout->flow.roots[unit->probes.kernel])
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "kernel \"%s\" is compiled differently with the others that take or call "
                       "functions' addresses; instantiate it explicitly",
                       request->kernel);
    cj_plan *const plan = &layout->plan;
    list_tables(arena, ptx, layout);
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        assign_home(ptx, layout, table);
        table->absent = ptx->symbols[table->tag].kind == CJ_SYMBOL_CONSTANT;
    }
    share_bank(plan);
    CJ_TRY(cj_plan_as_assigned(plan));
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        cj_placement placement = cj_placement_of(table);
        placement.relayed = table->far && table->slot_home == CJ_HOME_PARAMS;
        placement.optional = table->absent && table->slot_home == CJ_HOME_PARAMS;
        if (table->bound)
            layout->placements[layout->placement_count++] = placement;
    }
    layout->used = layout->flow.reached;
    return request->kernel ? fill_tables(arena, request, unit, layout) : CJ_OK;
}
