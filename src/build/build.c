#include "build/build.h"

#include "build/pack.h"

static bool has_table_in_bank(const cj_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tables[i].home == CJ_HOME_BANK)
            return true;
    return false;
}

cj_status cj_build_finish(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_built *built) {
    cj_layout layout;
    CJ_TRY(cj_lay_out(arena, request, unit, &layout));
    cj_ptx_text ptx;
    CJ_TRY(cj_ptx_write(arena, &unit->ptx, unit->probes.kernel, &layout.flow, layout.placements,
                        layout.placement_count, &ptx));
    cj_cubin cubin;
    CJ_TRY(cj_assemble(arena, request, &ptx, has_table_in_bank(&layout.plan), &cubin));
    *built = (cj_built){NULL, unit->prelude, unit->source, ptx.text, cubin.log};
    return cj_pack_image(arena, request, unit, &layout, &cubin, &built->image);
}
