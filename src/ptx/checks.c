/* Writes the shadows of a checked program.
 *
 * A shadow is three numbers: an address's offset in its table or row, that one's size plus 1, and a
 * tag that names it. A plain number has itself, 0 and 0, so no load through it is out of bounds.
 * Sums of addresses have the sums of their shadows, which is right even for a + (b - a). What makes
 * no sense as a sum has a tag whose seal is wrong, and faults.c lets that pass. */
#include <inttypes.h>

#include "ptx/internal.h"

static const char *const part_names[CJ_SHADOW_PARTS] = {"offset", "limit", "tag"};

void cj_write_shadow(cj_writer *w, cj_operand o, cj_shadow_part which) {
    const cj_token *const name = o.first;
    if (!cj_has_shadow(w, name) && which == CJ_SHADOW_OFFSET)
        cj_write_tokens(&w->out, name, name + 1);
    else if (!cj_has_shadow(w, name) ||
             (name->kind == CJ_TOKEN_SYMBOL && which == CJ_SHADOW_OFFSET))
        cj_text_add(&w->out, "0");
    else
        cj_text_printf(&w->out, "%%cj_%s_%s%u", part_names[which],
                       name->kind == CJ_TOKEN_SYMBOL ? "of_" : "", name->index);
    if (which == CJ_SHADOW_OFFSET)
        cj_write_tokens(&w->out, name + 1, o.end);
}

/* Starts an instruction that sets a part of a register's shadow, under the guard of `in`. */
static void start(cj_writer *w, const cj_instruction *in, const char *opcode, const cj_token *to,
                  cj_shadow_part which) {
    cj_text_add(&w->out, " ");
    cj_write_tokens(&w->out, cj_first_token(in), in->opcode);
    cj_text_printf(&w->out, " %s", opcode);
    if (!*opcode)
        cj_write_tokens(&w->out, in->opcode, in->operands);
    cj_text_add(&w->out, " ");
    cj_write_shadow(w, cj_alone(to), which);
    cj_text_add(&w->out, ", ");
}

/* ---- Shadows ---- */

static void copy_part(cj_writer *w, const cj_instruction *in, const cj_derivation *d,
                      cj_shadow_part which) {
    start(w, in, "mov.b64", d->to, which);
    cj_write_shadow(w, d->from[0], which);
    cj_text_add(&w->out, ";");
}

/* The instruction itself, on that part of each address among its operands. */
static void repeat_on_part(cj_writer *w, const cj_instruction *in, const cj_derivation *d,
                           cj_shadow_part which) {
    cj_operand o[CJ_MAX_OPERANDS];
    const size_t count = cj_ptx_split(in, o);
    start(w, in, d->kind == CJ_BY_NEGATION && which != CJ_SHADOW_OFFSET ? "neg.s64" : "", d->to,
          which);
    for (size_t i = 1; i < count; i++) {
        if (o[i].first == d->from[0].first || (d->count > 1 && o[i].first == d->from[1].first))
            cj_write_shadow(w, o[i], which);
        else
            cj_write_tokens(&w->out, o[i].first, o[i].end);
        cj_text_add(&w->out, i + 1 < count ? ", " : ";");
    }
}

/* A row need not be aligned, so its offset moves as far as the address does. */
static void write_aligned_offset(cj_writer *w, const cj_instruction *in, const cj_derivation *d) {
    cj_text_add(&w->out, " { .reg .b64 %cj_moved; ");
    cj_write_tokens(&w->out, in->opcode, in->operands);
    cj_text_add(&w->out, " %cj_moved, ");
    cj_write_tokens(&w->out, d->from[0].first, in->end);
    cj_text_add(&w->out, "; sub.s64 %cj_moved, %cj_moved, ");
    cj_write_tokens(&w->out, d->from[0].first, d->from[0].end);
    cj_text_add(&w->out, ";");
    start(w, in, "add.s64", d->to, CJ_SHADOW_OFFSET);
    cj_write_shadow(w, d->from[0], CJ_SHADOW_OFFSET);
    cj_text_add(&w->out, ", %cj_moved; }");
}

static void write_row_shadow(cj_writer *w, const cj_derivation *d) {
    const uint32_t i = d->to->index;
    cj_text_add(&w->out, " { .reg .b64 %cj_plain, %cj_seal; and.b64 %cj_plain, ");
    cj_write_shadow(w, d->from[0], CJ_SHADOW_TAG);
    cj_text_printf(&w->out,
                   ", %" PRIu64
                   "; cvt.s64.s32 %%cj_seal, %%cj_row; add.s64 %%cj_seal, %%cj_seal, 1; "
                   "and.b64 %%cj_seal, %%cj_seal, %d; or.b64 %%cj_plain, %%cj_plain, %%cj_seal;",
                   CJ_TAG_BITS & ~(uint64_t)CJ_FAULT_IN_ROWS, CJ_FAULT_IN_ROWS);
    cj_write_sealing(&w->out);
    cj_text_printf(&w->out,
                   " mov.b64 %%cj_tag_%u, %%cj_seal; mov.b64 %%cj_offset_%u, 0; cvt.u64.u32 "
                   "%%cj_limit_%u, %%cj_row_bytes; add.s64 %%cj_limit_%u, %%cj_limit_%u, 1; }",
                   i, i, i, i, i);
}

static void derive(cj_writer *w, const cj_instruction *in, const cj_derivation *d) {
    if (d->kind == CJ_BY_ROW) {
        write_row_shadow(w, d);
        return;
    }
    for (cj_shadow_part which = CJ_SHADOW_OFFSET; which < CJ_SHADOW_PARTS; which++)
        if (d->kind == CJ_BY_ALIGNING && which == CJ_SHADOW_OFFSET)
            write_aligned_offset(w, in, d);
        else if (d->kind == CJ_BY_SUM || d->kind == CJ_BY_NEGATION || d->kind == CJ_BY_CHOICE ||
                 (d->kind == CJ_BY_INDEXING && which == CJ_SHADOW_OFFSET))
            repeat_on_part(w, in, d, which);
        else
            copy_part(w, in, d, which);
}

static bool has_shadowed_source(const cj_writer *w, const cj_derivation *d) {
    return d->kind != CJ_NOT_DERIVED && (cj_has_shadow(w, d->from[0].first) ||
                                         (d->count > 1 && cj_has_shadow(w, d->from[1].first)));
}

/* For what the instruction has just written. A caller gives a plain number no offset. */
static void reset_shadows(cj_writer *w, const cj_instruction *in, bool is_argument) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    for (const cj_token *to = o[0].first; to < o[0].end && !cj_operand_is_address(o[0]); to++) {
        if (to->kind != CJ_TOKEN_REGISTER || to->is_param || !cj_has_shadow(w, to))
            continue;
        if (is_argument) {
            cj_text_printf(&w->out,
                           " { .reg .pred %%cj_if; setp.eq.u64 %%cj_if, %%cj_tag_%u, 0; "
                           "@%%cj_if mov.b64 %%cj_offset_%u, %.*s; }",
                           to->index, to->index, (int)to->length, to->text);
            continue;
        }
        for (cj_shadow_part which = CJ_SHADOW_OFFSET; which < CJ_SHADOW_PARTS; which++) {
            start(w, in, "mov.b64", to, which);
            cj_text_printf(&w->out, "%.*s;", which == CJ_SHADOW_OFFSET ? (int)to->length : 1,
                           which == CJ_SHADOW_OFFSET ? to->text : "0");
        }
    }
}

/* ---- Two addresses in one table ---- */

static void make_plain_if(cj_writer *w, uint32_t index) {
    cj_text_printf(&w->out, " @%%cj_if mov.b64 %%cj_limit_%u, 0; @%%cj_if mov.b64 %%cj_tag_%u, 0;",
                   index, index);
}

/* The next row's start also serves as a row's end, and once the two pointers are equal the compiler
 * may read through either. So one that meets a pointer into the row before it loses its bounds. */
static void forget_next_row(cj_writer *w, const cj_token *next, const cj_token *row) {
    cj_text_printf(
        &w->out,
        " { .reg .b64 %%cj_x; .reg .pred %%cj_if; and.b64 %%cj_x, %%cj_tag_%u, %d; setp.ne.u64 "
        "%%cj_if, %%cj_x, 0; sub.s64 %%cj_x, %%cj_tag_%u, %%cj_tag_%u; and.b64 %%cj_x, %%cj_x, "
        "%" PRIu64
        "; setp.eq.and.u64 %%cj_if, %%cj_x, 1, %%cj_if; @%%cj_if mov.b64 %%cj_offset_%u, "
        "%.*s;",
        row->index, CJ_FAULT_IN_ROWS, next->index, row->index, CJ_TAG_BITS, next->index,
        (int)next->length, next->text);
    make_plain_if(w, next->index);
    cj_text_add(&w->out, " }");
}

/* An address in a row less its table's is a plain number, which may index another table. */
static void derive_difference(cj_writer *w, const cj_instruction *in, const cj_derivation *d) {
    const cj_token *const table = d->from[1].first;
    cj_text_printf(&w->out,
                   " { .reg .b64 %%cj_x; .reg .pred %%cj_if; and.b64 %%cj_x, %%cj_tag_%u, %" PRIu64
                   "; xor.b64 %%cj_x, %%cj_x, %%cj_tag_%u; and.b64 %%cj_x, %%cj_x, %" PRIu64
                   "; setp.eq.u64 %%cj_if, %%cj_x, 0;",
                   d->from[0].first->index, ~(uint64_t)CJ_FAULT_IN_ROWS, table->index, CJ_TAG_BITS);
    derive(w, in, d);
    cj_text_printf(&w->out, " @%%cj_if sub.s64 %%cj_offset_%u, ", d->to->index);
    cj_write_tokens(&w->out, d->from[0].first, table + 1);
    cj_text_add(&w->out, ";");
    make_plain_if(w, d->to->index);
    cj_text_add(&w->out, " }");
}

/* Whether it compares or subtracts two registers with shadows. */
static bool relate(cj_writer *w, const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    if (in->guard || !cj_token_among(in->opcode, " setp sub ") || cj_ptx_split(in, o) < 3)
        return false;
    const cj_token *const a = cj_operand_register(o[1]);
    const cj_token *const b = cj_operand_register(o[2]);
    if (!a || !b || !cj_has_shadow(w, a) || !cj_has_shadow(w, b))
        return false;
    forget_next_row(w, a, b);
    forget_next_row(w, b, a);
    return true;
}

/* ---- Calls ---- */

void cj_write_shadow_params(cj_writer *w, uint32_t function) {
    const uint64_t *const shadowed = w->rewrite.checks->shadowed[function];
    for (uint32_t i = 0; shadowed && i < w->ptx->symbols[function].function.param_count; i++)
        if (shadowed[i])
            cj_text_printf(
                &w->out,
                ", .reg .b64 %%cj_offset_%u, .reg .b64 %%cj_limit_%u, .reg .b64 %%cj_tag_%u", i, i,
                i);
}

static void pass_shadows(cj_writer *w, const cj_instruction *call) {
    const cj_token *const callee = cj_callee_of(call);
    const uint64_t *const shadowed = callee && callee->kind == CJ_TOKEN_SYMBOL
                                         ? w->rewrite.checks->shadowed[callee->index]
                                         : NULL;
    for (uint32_t i = 0; shadowed && i < w->ptx->symbols[callee->index].function.param_count; i++) {
        const cj_token *const given =
            cj_argument_of(&w->ptx->symbols[w->function].function, call, i);
        for (cj_shadow_part which = CJ_SHADOW_OFFSET; shadowed[i] && which < CJ_SHADOW_PARTS;
             which++) {
            cj_copy_until(w, call->end[-1].text);
            cj_text_add(&w->out, ", ");
            if (given && cj_has_shadow(w, given))
                cj_write_shadow(w, cj_alone(given), which);
            else
                cj_text_add(&w->out, "0");
        }
    }
}

/* ---- Statements ---- */

bool cj_write_before_checked(cj_writer *w, const cj_instruction *in, const char *space) {
    const cj_derivation d = cj_derivation_of(in);
    cj_copy_until(w, cj_first_token(in)->text);
    if (relate(w, in) && d.kind == CJ_BY_SUM)
        derive_difference(w, in, &d);
    else if (has_shadowed_source(w, &d))
        derive(w, in, &d);
    return cj_open_check(w, in, space);
}

void cj_write_after_checked(cj_writer *w, const cj_instruction *in) {
    const cj_derivation d = cj_derivation_of(in);
    if (cj_token_is(in->opcode, "call"))
        pass_shadows(w, in);
    cj_copy_until(w, cj_end_of(in->end));
    cj_close_check(w, in);
    if (!has_shadowed_source(w, &d) || d.kind == CJ_BY_ARGUMENT)
        reset_shadows(w, in, has_shadowed_source(w, &d));
}

static void name_table(cj_writer *w, uint32_t symbol) {
    const cj_checked_table *const table = &w->rewrite.checks->tables[symbol];
    cj_text_printf(
        &w->out,
        "\n\t.reg .b64 %%cj_limit_of_%u, %%cj_tag_of_%u; mov.b64 %%cj_tag_of_%u, %" PRIu64 "; ",
        symbol, symbol, symbol, cj_sealed((uint64_t)table->number << CJ_TAG_ROW_BITS));
    if (table->size == CJ_NONE) {
        cj_text_printf(&w->out, "mov.b64 %%cj_limit_of_%u, %zu;", symbol, table->bytes + 1);
        return;
    }
    cj_text_printf(&w->out, "ld%s.u32 %%cj_limit_of_%u, ", cj_slot_space(w->by_symbol[table->size]),
                   symbol);
    cj_write_slot_address(&w->out, w->ptx, w->by_symbol[table->size]);
    cj_text_printf(&w->out, "; add.s64 %%cj_limit_of_%u, %%cj_limit_of_%u, 1;", symbol, symbol);
}

void cj_write_checks_prologue(cj_writer *w) {
    const cj_checks *const checks = w->rewrite.checks;
    const cj_symbol *const symbol = &w->ptx->symbols[w->function];
    bool *const named = cj_arena_alloc(w->out.arena, w->ptx->symbol_count, sizeof *named);
    w->has_moved = cj_arena_alloc(w->out.arena, symbol->function.instruction_count, sizeof(bool));
    if (!named || !w->has_moved ||
        cj_ptx_find_read(w->out.arena, &symbol->function, &w->is_read) != CJ_OK) {
        w->out.failed = true;
        return;
    }
    cj_write_preparation(&w->out, w->ptx, w->by_symbol[checks->faults],
                         w->flow->roots[w->function]);
    cj_write_fault_place(w);
    for (uint32_t i = symbol->function.param_count; i < symbol->function.register_count; i++)
        if (checks->shadowed[w->function][i])
            cj_text_printf(&w->out, "\n\t.reg .b64 %%cj_offset_%u, %%cj_limit_%u, %%cj_tag_%u;", i,
                           i, i);
    for (const cj_token *token = symbol->function.body; token < symbol->end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL && cj_has_shadow(w, token) && !named[token->index]) {
            named[token->index] = true;
            name_table(w, token->index);
        }
}
