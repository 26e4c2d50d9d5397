/* The steps of a compile, in order. */
#include "compile/internal.h"

static const char *why_exact(cj_arena *arena, const cj_unit *unit, const cj_plan *plan) {
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const bool forced = cj_facts_of(table->wanted)->needs_length;
        if (unit->ptx.symbols[table->tag].variable.unsized && (forced || table->anchored))
            return cj_format(arena, "\"%s\" cannot move to global memory: %s", table->name,
                             forced ? "another home was asked for" : table->anchored);
    }
    return NULL;
}

cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit) {
    CJ_TRY(cj_front_end(arena, request, stand_in, unit));
    return cj_read_unit(arena, request, unit);
}

cj_status cj_compile(cj_arena *arena, const cj_request *request, cj_built *built) {
    cj_unit *const unit = &built->unit;
    cj_layout layout;
    cj_ptx_text ptx;
    cj_cubin cubin;
    bool shared = false;
    if (!unit->is_read) {
        CJ_TRY(cj_front_end(arena, request, CJ_COMPILE_STAND_IN, unit));
        CJ_TRY(cj_read_unit(arena, request, unit));
    }
    CJ_TRY(cj_needs_shared_module(arena, request, unit, &shared));
    CJ_TRY(shared ? cj_place_shared(arena, request, unit, &layout)
                  : cj_place_tables(arena, request, unit, &layout));
    CJ_TRY(cj_ptx_write(arena, &unit->ptx, &layout.flow, layout.placements, layout.placement_count,
                        layout.plan.guard_bytes, &ptx));
    CJ_TRY(cj_assemble(arena, request, unit, &layout, &ptx, &cubin));
    CJ_TRY(cj_pack_image(arena, request, unit, &layout, &cubin, &built->image));
    built->ptx = ptx.text;
    built->assembler_log = cubin.log;
    built->stays_exact = shared ? NULL : why_exact(arena, unit, &layout.plan);
    return CJ_OK;
}
