#include "build/build.h"

#include "build/pack.h"
#include "ptx/demangle.h"

/* Each module has its own copy of a __device__ variable, and a program has many modules. */
static cj_status warn_of_state(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                               const cj_flow *flow) {
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const char *name = NULL;
        if (flow->reached[i] && ptx->symbols[i].kind == CJ_SYMBOL_GLOBAL)
            CJ_TRY(cj_demangle(arena, ptx->symbols[i].name, &name));
        if (name)
            cj_log(request->logger, CJ_LOG_WARNING,
                   "%s: each kernel, shape and stream may have its own copy of __device__ "
                   "variable \"%s\"; keep what must outlast a launch in memory passed by pointer",
                   request->source->name, name);
    }
    return CJ_OK;
}

cj_status cj_build_finish(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_built *built) {
    cj_layout layout;
    CJ_TRY(cj_lay_out(arena, request, unit, &layout));
    CJ_TRY(warn_of_state(arena, request, &unit->ptx, &layout.flow));
    cj_ptx_text ptx;
    CJ_TRY(cj_ptx_write(arena, &unit->ptx, unit->probes.kernel, &layout.flow, layout.placements,
                        layout.placement_count, &ptx));
    cj_cubin cubin;
    CJ_TRY(cj_assemble(arena, request, &ptx, layout.plan.bank_bytes > 0, &cubin));
    *built = (cj_built){NULL, unit->prelude, unit->source, ptx.text};
    return cj_pack_image(arena, request, unit, &layout, &cubin, &built->image);
}
