/* Which kernels can run a whole batch in one launch, and where their tables then go. */
#include "compile/internal.h"

static size_t arg_bytes(const cj_unit *unit) {
    return cj_ptx_item_bytes(&unit->ptx.symbols[unit->probes.kernel].function, unit->probes.args,
                             unit->probes.arg_count);
}

const char *cj_why_unmerged(cj_arena *arena, const cj_unit *unit, const cj_layout *layout) {
    if (unit->cubin.data)
        return "the program is a binary, or links one";
    if (layout->indirect)
        return "it takes or calls a function's address";
    if (arg_bytes(unit) == 0)
        return "an argument is aligned to more than 16 bytes, or has no type that constjit knows";
    const cj_plan *const plan = &layout->plan;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const bool is_given = layout->value_of[table->tag] != CJ_NONE;
        if (is_given && cj_facts_of(table->wanted)->needs_length)
            return cj_format(arena, "\"%s\" is forced to %s", table->name,
                             cj_facts_of(table->wanted)->name);
        if (is_given && table->anchored)
            return cj_format(arena, "\"%s\" cannot move to global memory: %s", table->name,
                             table->anchored);
    }
    return cj_ptx_batch_obstacle(&unit->ptx, &layout->flow);
}

cj_status cj_fail_unmerged(const char *why) {
    return why ? cj_fail(CJ_ERROR_UNSUPPORTED, "%s", why) : CJ_OK;
}

/* An item is laid out as parameters would be. Every function can read it. */
cj_status cj_plan_batch(cj_arena *arena, const cj_unit *unit, cj_layout *layout) {
    cj_plan *const plan = &layout->plan;
    CJ_TRY(cj_fail_unmerged(cj_why_unmerged(arena, unit, layout)));
    plan->arg_bytes = arg_bytes(unit);
    plan->has_window = false;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const bool is_size = layout->sizes[table->tag].array != CJ_NONE;
        table->far = false;
        table->pinned = is_size ? NULL : table->pinned;
        table->wanted = is_size ? CJ_HOME_PARAMS : table->bound ? CJ_HOME_GLOBAL : table->wanted;
    }
    CJ_TRY(cj_plan_homes(plan));
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->bound && table->slot_home != CJ_HOME_PARAMS)
            return cj_fail_unmerged("it has too many tables");
    return CJ_OK;
}
