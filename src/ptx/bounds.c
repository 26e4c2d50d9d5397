/* Writes the comparison before each load of a checked program.
 *
 * A branch at every load would cost several times what a tight loop does. So later loads through
 * the same address, in straight code, move up to the first one and share its comparison. */
#include <inttypes.h>

#include "ptx/internal.h"

enum { MOST_MEMBERS = 16, MOST_APART = 64, MOST_DISTANCE = 1 << 20 };

typedef struct member {
    const cj_instruction *in;
    int64_t distance; /* in bytes, from the first */
} member;

typedef struct group {
    cj_operand address; /* the first one's */
    member members[MOST_MEMBERS];
    size_t count;
} group;

static size_t index_of(const cj_writer *w, const cj_instruction *in) {
    return (size_t)(in - w->ptx->symbols[w->function].function.instructions);
}

static bool is_of_other_memory(const cj_instruction *in) {
    const cj_token *modifier = in->opcode + 1;
    while (modifier < in->operands && !cj_starts_with(modifier->text, ".local") &&
           !cj_starts_with(modifier->text, ".shared") && !cj_starts_with(modifier->text, ".param"))
        modifier++;
    return modifier < in->operands;
}

/* Of a load that may read a table, without its brackets; else an empty one. */
static cj_operand checked_address(const cj_writer *w, const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    const bool is_load = cj_token_among(in->opcode, " ld ldu ") && cj_ptx_split(in, o) >= 2 &&
                         cj_operand_is_address(o[1]) && !is_of_other_memory(in);
    return is_load && !o[1].first[1].is_param && cj_has_shadow(w, o[1].first + 1)
               ? (cj_operand){o[1].first + 1, o[1].end - 1}
               : (cj_operand){NULL, NULL};
}

/* ---- Groups ---- */

static bool mentions(const cj_token *token, const cj_token *end, const cj_token *name) {
    while (token < end && (token->kind != name->kind || token->index != name->index))
        token++;
    return token < end;
}

static bool writes(const cj_instruction *in, const cj_token *name) {
    cj_operand o[CJ_MAX_OPERANDS];
    return cj_ptx_split(in, o) > 0 && mentions(o[0].first, o[0].end, name);
}

/* Whether it runs whenever the one before it does, and has the same registers in view. */
static bool follows_straight(const cj_instruction *in) {
    for (const cj_token *token = in [-1].end; token < in->opcode; token++)
        if (cj_token_among(token, " : .reg "))
            return false;
    return !cj_token_among(in[-1].opcode, " bra brx call ret exit trap ");
}

/* For an unguarded ld.const at a small offset from its base. */
static bool may_join(const cj_instruction *in, cj_operand address, int64_t *offset) {
    uint64_t bits = 0;
    if (!address.first || in->guard || !cj_ptx_modifier(in, ".const") ||
        (address.end - address.first > 1 &&
         !(cj_token_is(address.first + 1, "+") &&
           cj_operand_integer((cj_operand){address.first + 2, address.end}, &bits))))
        return false;
    *offset = (int64_t)bits;
    return *offset > -MOST_DISTANCE && *offset < MOST_DISTANCE;
}

static bool may_move_up(const cj_instruction *in, const cj_instruction *first) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    for (const cj_token *to = o[0].first; to < o[0].end; to++)
        if (to->kind == CJ_TOKEN_REGISTER && mentions(first->opcode, in->opcode, to))
            return false;
    return true;
}

static void gather(cj_writer *w, group *g) {
    const cj_function *const function = &w->ptx->symbols[w->function].function;
    const cj_instruction *const first = g->members[0].in;
    const cj_token *const base = g->address.first;
    int64_t start = 0;
    if (!may_join(first, g->address, &start))
        return;
    for (const cj_instruction *in = first + 1;
         in < function->instructions + function->instruction_count && in - first < MOST_APART &&
         g->count < MOST_MEMBERS && follows_straight(in) && !writes(in - 1, base);
         in++) {
        const cj_operand address = checked_address(w, in);
        int64_t offset = 0;
        if (may_join(in, address, &offset) && mentions(address.first, address.first + 1, base) &&
            !w->has_moved[index_of(w, in)] && may_move_up(in, first)) {
            g->members[g->count++] = (member){in, offset - start};
            w->has_moved[index_of(w, in)] = true;
        }
    }
}

/* ---- Their code ---- */

/* Up to the comma, for the whole load or with `lane` for one of its registers. */
static void start_load(cj_writer *w, const cj_instruction *in, const char *space,
                       const cj_token *lane) {
    const bool is_one_of_list = lane && cj_token_is(in->operands, "{");
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    cj_text_printf(&w->out, " ld%s", space);
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
        if (modifier + 1 == in->operands ||
            (!is_one_of_list && cj_token_among(modifier, " .v2 .v4 .v8 ")))
            cj_write_tokens(&w->out, modifier, modifier + 1);
    cj_text_add(&w->out, " ");
    cj_write_tokens(&w->out, lane ? lane : o[0].first, lane ? lane + 1 : o[0].end);
}

/* The way that a load takes if any lane of its group may be out of bounds. The compiler widens
 * loads, so a lane that nothing uses is no read. */
static void write_lanes(cj_writer *w, const member *m, const char *space) {
    const cj_load load = cj_ptx_load_size(m->in);
    for (uint32_t lane = 0; lane < load.lanes; lane++) {
        const cj_token *const to = cj_ptx_lane_read(m->in, w->is_read, lane);
        const int64_t at = m->distance + (int64_t)lane * load.width;
        if (!to)
            continue;
        cj_text_printf(&w->out,
                       "\n\tadd.s64 %%cj_lane, %%cj_at, %" PRId64
                       "; call (%%cj_zero), " CJ_FAULT_FUNCTION
                       ", (%%cj_lane, %%cj_end, %%cj_tag, ",
                       at);
        cj_write_fault_site(w, m->in);
        cj_text_add(&w->out, "); setp.ne.u32 %cj_if, %cj_zero, 0;\n\t@!%cj_if");
        start_load(w, m->in, space, to);
        cj_text_printf(&w->out, ", [%%cj_address+%" PRId64 "]; @%%cj_if", at);
        start_load(w, m->in, ".global", to);
        cj_text_printf(&w->out, ", [" CJ_BASE_REGISTER "];", w->rewrite.checks->faults);
    }
}

static void write_place(cj_writer *w, cj_operand address) {
    const cj_token *const base = address.first;
    cj_text_add(&w->out, "\n\tadd.s64 %cj_at, ");
    cj_write_shadow(w, cj_alone(base), CJ_SHADOW_OFFSET);
    cj_text_add(&w->out, ", 0");
    cj_write_tokens(&w->out, base + 1, address.end);
    cj_text_add(&w->out, "; mov.u64 %cj_address, ");
    if (base->kind == CJ_TOKEN_SYMBOL && cj_is_pointer_to_global(w->by_symbol[base->index]))
        cj_text_printf(&w->out, CJ_BASE_REGISTER, base->index);
    else
        cj_write_tokens(&w->out, base, base + 1);
    cj_text_add(&w->out, "; add.s64 %cj_address, %cj_address, 0");
    cj_write_tokens(&w->out, base + 1, address.end);
    cj_text_add(&w->out, ";");
}

static void write_comparison(cj_writer *w, const group *g) {
    int64_t least = 0;
    int64_t most = 0;
    for (const member *m = g->members; m < g->members + g->count; m++) {
        const cj_load load = cj_ptx_load_size(m->in);
        const int64_t last = m->distance + (int64_t)(load.lanes - 1) * load.width;
        least = m->distance < least ? m->distance : least;
        most = last > most ? last : most;
    }
    cj_text_add(&w->out, "\n\tadd.s64 %cj_end, ");
    cj_write_shadow(w, cj_alone(g->address.first), CJ_SHADOW_LIMIT);
    cj_text_printf(
        &w->out,
        ", -1; add.s64 %%cj_lane, %%cj_at, %" PRId64
        "; setp.lt.u64 %%cj_if, %%cj_lane, %%cj_end; add.s64 %%cj_lane, %%cj_at, %" PRId64
        "; mov.b64 {%%cj_low, %%cj_high}, %%cj_lane; setp.ge.and.s32 %%cj_if, %%cj_high, 0, "
        "%%cj_if;",
        most, least);
}

bool cj_open_check(cj_writer *w, const cj_instruction *in, const char *space) {
    const size_t id = index_of(w, in);
    group g = {checked_address(w, in), {{in, 0}}, 1};
    if (!g.address.first || w->has_moved[id])
        return !w->has_moved[id];
    gather(w, &g);
    cj_text_add(&w->out, "{ .reg .b64 %cj_at, %cj_lane, %cj_end, %cj_tag, %cj_address; .reg .b32 "
                         "%cj_zero, %cj_low, %cj_high; .reg .pred %cj_if;");
    if (in->guard)
        cj_text_printf(&w->out, " @%s%.*s bra $cj_read_%zu;",
                       cj_token_is(in->guard - 1, "!") ? "" : "!", (int)in->guard->length,
                       in->guard->text, id);
    write_place(w, g.address);
    write_comparison(w, &g);
    cj_text_printf(&w->out, " @%%cj_if bra $cj_read_%zu;\n\tmov.b64 %%cj_tag, ", id);
    cj_write_shadow(w, cj_alone(g.address.first), CJ_SHADOW_TAG);
    cj_text_add(&w->out, ";");
    for (size_t i = 0; i < g.count; i++)
        write_lanes(w, &g.members[i], space);
    cj_text_printf(&w->out, "\n\tbra $cj_checked_%zu;\n$cj_read_%zu:\n\t", id, id);
    for (size_t i = 1; i < g.count; i++) {
        start_load(w, g.members[i].in, space, NULL);
        cj_text_printf(&w->out, ", [%%cj_address+%" PRId64 "];\n\t", g.members[i].distance);
    }
    return true;
}

void cj_close_check(cj_writer *w, const cj_instruction *in) {
    if (checked_address(w, in).first && !w->has_moved[index_of(w, in)])
        cj_text_printf(&w->out, "\n$cj_checked_%zu: }", index_of(w, in));
}
