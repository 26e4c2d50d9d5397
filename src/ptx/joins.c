/* Each side of the branch marks the blocks that it leads to, up to the one where all paths meet. A
 * block that gets two marks is a join, and passes on a mark of its own. */
#include "ptx/joins.h"

cj_status cj_joins_init(cj_arena *arena, const cj_graph *graph, cj_joins *joins) {
    *joins = (cj_joins){.graph = graph,
                        .sides = cj_arena_alloc(arena, graph->count, sizeof(uint32_t)),
                        .joins = cj_arena_alloc(arena, graph->count, sizeof(bool))};
    if (!joins->sides || !joins->joins)
        return cj_fail_memory();
    CJ_TRY(cj_walk_init(arena, graph, &joins->region));
    return cj_walk_init(arena, graph, &joins->paths);
}

static uint32_t side_of(const cj_joins *j, uint32_t branch, uint32_t from, uint32_t to) {
    return from == branch ? to : j->sides[from];
}

/* The branch's own block is marked by the threads that come round to it again. */
static void mark(cj_joins *j, uint32_t branch, uint32_t meet) {
    const cj_walk *const region = &j->region;
    for (uint32_t i = 0; i < region->count; i++) {
        j->sides[region->order[i]] = CJ_NONE;
        j->joins[region->order[i]] = false;
    }
    for (uint32_t i = region->count; i-- > 0;) {
        const uint32_t from = region->order[i];
        const cj_edges *const next = &j->graph->blocks[from].edges[CJ_FORWARDS];
        for (const uint32_t *to = next->to; from != meet && to < next->to + next->count; to++) {
            if (region->rank[*to] >= i && *to != branch)
                continue;
            const uint32_t side = side_of(j, branch, from, *to);
            j->joins[*to] |= j->sides[*to] != CJ_NONE && j->sides[*to] != side;
            j->sides[*to] = j->joins[*to] ? *to : side;
        }
    }
}

static void report_cycle(const cj_joins *j, uint32_t join, cj_join_fn report, void *user) {
    for (uint32_t i = 0; i < j->paths.count && cj_graph_spend(j->graph, 0); i++)
        report(user, join, j->paths.order[i]);
}

/* Threads that leave a loop while others go round again arrive from different iterations. */
static void report_exits(cj_joins *j, uint32_t branch, cj_join_fn report, void *user) {
    cj_walk_from(j->graph, branch, CJ_BACKWARDS, CJ_NONE, &j->region, &j->paths);
    if (j->joins[branch])
        report_cycle(j, branch, report, user);
    for (uint32_t i = 0; i < j->paths.count; i++) {
        const uint32_t from = j->paths.order[i];
        const cj_edges *const next = &j->graph->blocks[from].edges[CJ_FORWARDS];
        for (const uint32_t *to = next->to; to < next->to + next->count; to++)
            if (j->paths.rank[*to] == CJ_NONE && side_of(j, branch, from, *to) != j->sides[branch])
                report_cycle(j, *to, report, user);
    }
}

void cj_joins_find(cj_joins *joins, uint32_t branch, cj_join_fn report, void *user) {
    cj_walk *const region = &joins->region;
    const uint32_t meet = joins->graph->blocks[branch].meet;
    cj_walk_from(joins->graph, branch, CJ_FORWARDS, meet, NULL, region);
    mark(joins, branch, meet);
    /* Past the meeting point the threads are together, so no path may lead through it. */
    if (meet != CJ_NONE)
        region->rank[meet] = CJ_NONE;
    for (uint32_t i = 0; i + 1 < region->count && cj_graph_spend(joins->graph, 0); i++) {
        const uint32_t join = region->order[i];
        if (!joins->joins[join])
            continue;
        cj_walk_from(joins->graph, join, CJ_BACKWARDS, branch, region, &joins->paths);
        for (uint32_t k = 0; k + 1 < joins->paths.count; k++)
            if (joins->paths.order[k] != branch && region->rank[joins->paths.order[k]] > i)
                report(user, join, joins->paths.order[k]);
    }
    if (joins->sides[branch] != CJ_NONE)
        report_exits(joins, branch, report, user);
}
