/* A function's control flow, and where parted threads come together again. */
#include <stdlib.h>

#include "ptx/internal.h"

/* An edge takes memory, and a list of targets may serve many branches. */
enum { EDGE_WORK = 32 };

typedef struct builder {
    const cj_function *function;
    cj_graph *graph;
    cj_label *labels;   /* by name, and then in order */
    uint32_t *block_at; /* for each instruction that starts a block */
    bool counting;      /* edges are counted first, and then written */
} builder;

static int compare_names(const cj_token *a, const cj_token *b) {
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->text, b->text, a->length);
}

static int compare_labels(const void *left, const void *right) {
    const cj_token *const a = ((const cj_label *)left)->name;
    const cj_token *const b = ((const cj_label *)right)->name;
    const int order = compare_names(a, b);
    return order != 0 ? order : (a > b) - (a < b);
}

/* The instruction that a label stands at, or CJ_NONE. Inline assembly repeats names, each time in a
 * small scope, so the nearest counts. */
static uint32_t find_label(const builder *b, const cj_token *name) {
    const uint32_t count = b->function->label_count;
    uint32_t after = 0;
    for (uint32_t end = count; after < end;) {
        const uint32_t middle = after + (end - after) / 2;
        if (compare_labels(&b->labels[middle], &(cj_label){name, 0}) < 0)
            after = middle + 1;
        else
            end = middle;
    }
    const cj_label *nearest = NULL;
    for (uint32_t i = after - (after > 0); i <= after && i < count; i++)
        if (compare_names(b->labels[i].name, name) == 0 &&
            (!nearest || b->labels[i].name - name < name - nearest->name))
            nearest = &b->labels[i];
    return nearest ? nearest->instruction : CJ_NONE;
}

static bool ends_block(const cj_instruction *in) {
    return cj_token_among(in->opcode, " bra brx ret exit trap ");
}

static void add_half(const builder *b, cj_edges *edges, uint32_t to) {
    if (!b->counting)
        edges->to[edges->count] = to;
    edges->count++;
}

static void add_edge(const builder *b, uint32_t from, uint32_t instruction) {
    if (instruction == CJ_NONE)
        return;
    const uint32_t to = b->block_at[instruction];
    add_half(b, &b->graph->blocks[from].edges[CJ_FORWARDS], to);
    add_half(b, &b->graph->blocks[to].edges[CJ_BACKWARDS], from);
}

static void add_edges(const builder *b, uint32_t block) {
    const cj_function *const function = b->function;
    const uint32_t end = b->graph->blocks[block].end;
    const cj_instruction *in = &function->instructions[end - 1];
    if (in->guard || !ends_block(in))
        add_edge(b, block, end);
    if (cj_token_among(in->opcode, " ret exit "))
        add_edge(b, block, (uint32_t)function->instruction_count);
    if (cj_token_is(in->opcode, "brx")) {
        /* Its last operand labels a list of targets. */
        const uint32_t list = find_label(b, in->end - 1);
        in = list < function->instruction_count ? &function->instructions[list] : in;
    } else if (!cj_token_is(in->opcode, "bra")) {
        return;
    }
    if (b->counting && !cj_graph_spend(b->graph, EDGE_WORK * (uint64_t)(in->end - in->operands)))
        return;
    for (const cj_token *token = in->operands; token < in->end; token++)
        add_edge(b, block, find_label(b, token));
}

static cj_status connect(cj_arena *arena, builder *b) {
    cj_graph *const graph = b->graph;
    size_t total = 0;
    b->counting = true;
    for (uint32_t i = 0; i + 1 < graph->count; i++) {
        add_edges(b, i);
        total += 2 * (size_t)graph->blocks[i].edges[CJ_FORWARDS].count;
    }
    if (!cj_graph_spend(graph, 0))
        return CJ_OK;
    uint32_t *room = cj_arena_alloc(arena, total, sizeof *room);
    if (!room)
        return cj_fail_memory();
    for (uint32_t i = 0; i < 2 * graph->count; i++) {
        cj_edges *const edges = &graph->blocks[i / 2].edges[i % 2];
        edges->to = room;
        room += edges->count;
        edges->count = 0;
    }
    b->counting = false;
    for (uint32_t i = 0; i + 1 < graph->count; i++)
        add_edges(b, i);
    return CJ_OK;
}

static cj_status split_blocks(cj_arena *arena, const builder *b) {
    const cj_function *const function = b->function;
    cj_graph *const graph = b->graph;
    for (uint32_t i = 0; i < function->label_count; i++)
        b->block_at[function->labels[i].instruction] = CJ_NONE;
    for (uint32_t i = 0; i <= function->instruction_count; i++) {
        if (i == 0 || i == function->instruction_count || b->block_at[i] == CJ_NONE ||
            ends_block(&function->instructions[i - 1])) {
            graph->blocks = cj_arena_grow(arena, graph->blocks, graph->count, sizeof(cj_block));
            if (!graph->blocks)
                return cj_fail_memory();
            b->block_at[i] = graph->count;
            graph->blocks[graph->count++] = (cj_block){.first = i, .end = i, .meet = CJ_NONE};
        }
        graph->blocks[graph->count - 1].end += i < function->instruction_count;
    }
    return CJ_OK;
}

static cj_status start_walk(cj_arena *arena, const cj_graph *graph, cj_walk *walk) {
    const size_t count = graph->count;
    uint32_t *const room = cj_arena_alloc(arena, 4 * count, sizeof *room);
    if (!room)
        return cj_fail_memory();
    *walk = (cj_walk){room, 0, room + count, room + 2 * count, room + 3 * count};
    for (size_t i = 0; i < count; i++)
        walk->rank[i] = CJ_NONE;
    return CJ_OK;
}

/* Searches from `start`, and not onwards from `stop`. With `within`, only through its blocks. */
static void walk_from(const cj_graph *graph, uint32_t start, cj_direction direction, uint32_t stop,
                      const cj_walk *within, cj_walk *walk) {
    while (walk->count > 0)
        walk->rank[walk->order[--walk->count]] = CJ_NONE;
    walk->stack[0] = start;
    walk->rank[start] = walk->cursor[start] = 0;
    for (uint32_t depth = 1; depth > 0;) {
        const uint32_t block = walk->stack[depth - 1];
        const cj_edges *const edges = &graph->blocks[block].edges[direction];
        if (block == stop || walk->cursor[block] == edges->count) {
            walk->rank[block] = walk->count;
            walk->order[walk->count++] = block;
            (void)cj_graph_spend(graph, 1 + (block == stop ? 0 : edges->count));
            depth--;
            continue;
        }
        const uint32_t to = edges->to[walk->cursor[block]++];
        if (walk->rank[to] == CJ_NONE && (!within || within->rank[to] != CJ_NONE)) {
            walk->rank[to] = walk->cursor[to] = 0;
            walk->stack[depth++] = to;
        }
    }
}

static uint32_t common_meet(const cj_graph *graph, const cj_walk *walk, uint32_t x, uint32_t y) {
    while (x != y && cj_graph_spend(graph, 1))
        if (walk->rank[x] < walk->rank[y])
            x = graph->blocks[x].meet;
        else
            y = graph->blocks[y].meet;
    return x;
}

/* Cooper, Harvey and Kennedy's dominator algorithm, on the reversed graph. */
static void find_meets(const cj_graph *graph, cj_walk *walk) {
    const uint32_t exit = graph->count - 1;
    walk_from(graph, exit, CJ_BACKWARDS, CJ_NONE, NULL, walk);
    graph->blocks[exit].meet = exit;
    for (bool changed = true; changed && cj_graph_spend(graph, 4 * (uint64_t)walk->count);) {
        changed = false;
        for (uint32_t i = walk->count - 1; i-- > 0;) {
            cj_block *const block = &graph->blocks[walk->order[i]];
            const cj_edges *const next = &block->edges[CJ_FORWARDS];
            uint32_t meet = CJ_NONE;
            for (const uint32_t *to = next->to; to < next->to + next->count; to++)
                if (graph->blocks[*to].meet != CJ_NONE)
                    meet = meet == CJ_NONE ? *to : common_meet(graph, walk, meet, *to);
            changed |= meet != block->meet;
            block->meet = meet;
        }
    }
}

cj_status cj_graph_build(cj_arena *arena, const cj_function *function, cj_graph *graph) {
    builder b = {.function = function,
                 .graph = graph,
                 .labels = cj_arena_alloc(arena, function->label_count, sizeof(cj_label)),
                 .block_at =
                     cj_arena_alloc(arena, function->instruction_count + 1, sizeof(uint32_t))};
    if (!b.labels || !b.block_at)
        return cj_fail_memory();
    for (uint32_t i = 0; i < function->label_count; i++)
        b.labels[i] = function->labels[i];
    qsort(b.labels, function->label_count, sizeof *b.labels, compare_labels);
    CJ_TRY(split_blocks(arena, &b));
    CJ_TRY(connect(arena, &b));
    if (!cj_graph_spend(graph, 0))
        return CJ_OK;
    cj_walk walk;
    CJ_TRY(start_walk(arena, graph, &walk));
    find_meets(graph, &walk);
    return CJ_OK;
}

/* ---- Joins ---- */

/* Each side of the branch marks the blocks that it leads to, up to the one where all paths meet. A
 * block that gets two marks is a join, and passes on a mark of its own. */

cj_status cj_joins_init(cj_arena *arena, const cj_graph *graph, cj_joins *joins) {
    *joins = (cj_joins){.graph = graph,
                        .sides = cj_arena_alloc(arena, graph->count, sizeof(uint32_t)),
                        .joins = cj_arena_alloc(arena, graph->count, sizeof(bool))};
    if (!joins->sides || !joins->joins)
        return cj_fail_memory();
    CJ_TRY(start_walk(arena, graph, &joins->region));
    return start_walk(arena, graph, &joins->paths);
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
    walk_from(j->graph, branch, CJ_BACKWARDS, CJ_NONE, &j->region, &j->paths);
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
    walk_from(joins->graph, branch, CJ_FORWARDS, meet, NULL, region);
    mark(joins, branch, meet);
    /* Past the meeting point the threads are together, so no path may lead through it. */
    if (meet != CJ_NONE)
        region->rank[meet] = CJ_NONE;
    for (uint32_t i = 0; i + 1 < region->count && cj_graph_spend(joins->graph, 0); i++) {
        const uint32_t join = region->order[i];
        if (!joins->joins[join])
            continue;
        walk_from(joins->graph, join, CJ_BACKWARDS, branch, region, &joins->paths);
        for (uint32_t k = 0; k + 1 < joins->paths.count; k++)
            if (joins->paths.order[k] != branch && region->rank[joins->paths.order[k]] > i)
                report(user, join, joins->paths.order[k]);
    }
    if (joins->sides[branch] != CJ_NONE)
        report_exits(joins, branch, report, user);
}
