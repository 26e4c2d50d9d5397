/* The steps of a compile, in order. */
#include "compile/internal.h"

static bool has_table_in_bank(const cj_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tables[i].home == CJ_HOME_BANK)
            return true;
    return false;
}

/* The assembler has subroutines for exact division and roots. */
static bool makes_calls(const cj_function *kernel) {
    for (const cj_instruction *in = kernel->instructions;
         in < kernel->instructions + kernel->instruction_count; in++) {
        if (cj_token_is(in->opcode, "call"))
            return true;
        if (!cj_token_among(in->opcode, " div rem sqrt rcp rsqrt "))
            continue;
        for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
            if (cj_token_among(modifier, " .rn .rz .rm .rp .f64 .s64 .u64 "))
                return true;
    }
    return false;
}

static const char *why_exact(cj_arena *arena, const cj_unit *unit, const cj_plan *plan) {
    for (const cj_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const bool forced = table->wanted == CJ_HOME_BANK || table->wanted == CJ_HOME_PARAMS;
        if (unit->ptx.symbols[table->tag].variable.unsized && (forced || table->anchored))
            return cj_format(arena, "\"%s\" cannot move to global memory: %s", table->name,
                             forced ? "another home was asked for" : table->anchored);
    }
    return NULL;
}

cj_status cj_build_finish(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_built *built) {
    cj_layout layout;
    CJ_TRY(cj_lay_out(arena, request, unit, &layout));
    cj_ptx_text ptx;
    CJ_TRY(cj_ptx_write(arena, &unit->ptx, unit->probes.kernel, &layout.flow, layout.placements,
                        layout.placement_count, &ptx));
    cj_cubin cubin;
    /* A linker makes the bank relocatable, which keeps loops from unrolling, and it optimises less
     * around calls. */
    const bool whole = has_table_in_bank(&layout.plan) ||
                       makes_calls(&unit->ptx.symbols[unit->probes.kernel].function);
    CJ_TRY(cj_assemble(arena, request, &ptx, whole, &cubin));
    *built = (cj_built){NULL,     unit->prelude, unit->source,
                        ptx.text, cubin.log,     why_exact(arena, unit, &layout.plan)};
    return cj_pack_image(arena, request, unit, &layout, &cubin, &built->image);
}
