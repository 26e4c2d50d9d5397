/* The steps of a compile, in order. */
#include "compile/internal.h"

static const char *why_exact(cj_arena *arena, const cj_unit *unit, const cj_plan *plan) {
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const bool forced = cj_facts_of(table->wanted)->needs_length;
        if (unit->ptx.symbols[table->tag].variable.unsized && (forced || table->anchored))
            return forced ? cj_format(arena, CJ_NEEDS_ITS_LENGTH, table->name,
                                      cj_facts_of(table->wanted)->name)
                          : cj_format(arena, "\"%s\" cannot move to global memory: %s", table->name,
                                      table->anchored);
    }
    return NULL;
}

static cj_status rewrite(cj_arena *arena, cj_request *request, cj_built *built, cj_layout *layout,
                         cj_cubin *cubin) {
    cj_unit *const unit = &built->unit;
    cj_ptx_text ptx;
    bool shared = false;
    CJ_TRY(cj_needs_shared_module(arena, request, unit, &shared));
    CJ_TRY(shared ? cj_refuse_baking(request, "the kernel takes or calls a function's address")
                  : cj_translate_with_values(arena, request, unit));
    CJ_TRY(!shared && request->source->checked ? cj_add_check_symbols(arena, request, unit)
                                               : CJ_OK);
    CJ_TRY(shared ? cj_place_shared(arena, request, unit, layout)
                  : cj_place_tables(arena, request, unit, layout));
    const cj_rewrite changes = cj_rewrite_of(layout);
    CJ_TRY(cj_ptx_write(arena, &unit->ptx, &layout->flow, &changes, &ptx));
    built->ptx = ptx.text;
    built->stays_exact = shared ? NULL : why_exact(arena, unit, &layout->plan);
    return cj_assemble(arena, request, unit, layout, &ptx, cubin);
}

cj_status cj_compile(cj_arena *arena, const cj_request *given, cj_built *built) {
    cj_request own = *given;
    cj_request *const request = &own;
    cj_unit *const unit = &built->unit;
    cj_layout layout;
    cj_cubin cubin;
    CJ_TRY(cj_translate(arena, request, cj_stand_in_for(request->spec), unit));
    built->ptx = unit->text;
    CJ_TRY(unit->cubin.data ? cj_refuse_baking(request, "the program is a binary, or links one")
                            : CJ_OK);
    CJ_TRY(unit->cubin.data ? cj_place_in_cubin(arena, request, unit, &layout, &cubin)
                            : rewrite(arena, request, built, &layout, &cubin));
    built->assembler_log = cubin.log;
    built->checks = layout.checks;
    built->unmerged = request->kernel ? cj_why_unmerged(arena, unit, &layout) : NULL;
    CJ_TRY(request->spec->batched && !layout.batched ? cj_fail_unmerged(built->unmerged) : CJ_OK);
    CJ_TRY(cj_find_warnings(arena, request, unit, &layout, &built->warnings));
    return cj_pack_image(arena, request, unit, &layout, &cubin, &built->image);
}
