/* Turns a kernel into one that runs many launches at once. Each block finds its item, and takes
 * from there its parameters, its index and its grid. core.h has the layout. */
#include "ptx/internal.h"

/* Through these a kernel hands its item and its block's index to the functions that it calls. */
#define RELAY "cj$item"

static bool is_block_register(const cj_token *token) {
    return token->kind == CJ_TOKEN_REGISTER && cj_token_among(token, " %ctaid %nctaid ");
}

static bool starts_with(const cj_token *token, const char *start) {
    return token->length >= strlen(start) && cj_starts_with(token->text, start);
}

/* Reads the kernel's parameter at `*cursor`, and gives its place in an item. */
static bool place_arg(const cj_token **cursor, const cj_token *end, size_t *used, cj_variable *arg,
                      size_t *offset) {
    if (!cj_ptx_read_variable(cursor, end, arg))
        return false;
    ++*cursor;
    *offset = cj_item_arg_offset(*used, arg->bytes);
    *used = *offset + arg->bytes;
    return *offset % arg->alignment == 0 && arg->alignment <= CJ_VECTOR_BYTES;
}

size_t cj_ptx_item_bytes(const cj_function *kernel, const cj_type *args, size_t count) {
    size_t used = sizeof(cj_item_head);
    size_t index = 0;
    for (const cj_token *at = kernel->params; at < kernel->params_end; index++) {
        cj_variable arg;
        if (!place_arg(&at, kernel->params_end, &used, &arg, &(size_t){0}) || index == count ||
            arg.bytes != args[index].size)
            return 0;
    }
    return index == count ? used : 0;
}

static const char *obstacle_in(const cj_symbol *symbol, bool is_kernel) {
    for (const cj_token *token = symbol->first; token < symbol->end; token++) {
        if (starts_with(token, "%envreg"))
            return "it is cooperative";
        if (starts_with(token, "%cluster") || starts_with(token, "%ncluster") ||
            cj_token_among(token,
                           " .cluster .reqnctapercluster .explicitcluster clusterlaunchcontrol "))
            return "it works in clusters";
        if (cj_token_among(token, " .tensor .tensormap "))
            return "it uses a tensor map";
        if (cj_token_is(token, "%gridid") || (!is_kernel && cj_token_is(token, ".param::entry")) ||
            (cj_token_is(token, "isspacep") && starts_with(token + 1, ".param")) ||
            (is_block_register(token) && !cj_token_among(token + 1, " .x .y .z ")))
            return "its PTX looks at its launch in a way that constjit does not rewrite";
    }
    return NULL;
}

const char *cj_ptx_batch_obstacle(const cj_ptx *ptx, const cj_flow *flow) {
    const char *obstacle = NULL;
    for (uint32_t i = 0; !obstacle && i < ptx->symbol_count; i++)
        if (flow->reached[i] && ptx->symbols[i].function.body)
            obstacle = obstacle_in(&ptx->symbols[i], flow->roots[i]);
    return obstacle;
}

/* Shared memory is taken only where some function needs what the kernel has found. */
bool cj_needs_relay(const cj_writer *w) {
    for (uint32_t i = 0; i < w->ptx->symbol_count; i++) {
        const cj_symbol *const symbol = &w->ptx->symbols[i];
        if (!w->flow->reached[i] || w->flow->roots[i] || !symbol->function.body)
            continue;
        for (const cj_token *token = symbol->function.body; token < symbol->end; token++)
            if (w->rewrite.checks || is_block_register(token) ||
                (token->kind == CJ_TOKEN_SYMBOL && w->by_symbol[token->index]))
                return true;
    }
    return false;
}

void cj_write_batch_globals(cj_writer *w) {
    cj_text_add(&w->out, w->has_relay ? ".shared .align 8 .b8 " RELAY "[24];\n" : "");
}

/* A binary search for the last entry that starts at or before this block. */
static const char find_item[] =
    "\n\t{ .reg .b64 %cj_entry, %cj_next; .reg .b32 %cj_left, %cj_half, %cj_first, %cj_block; "
    ".reg .pred %cj_if;"
    "\n\tld.param.u64 %cj_entry, [cj$entries]; cvta.to.global.u64 %cj_entry, %cj_entry;"
    "\n\tld.param.u32 %cj_left, [cj$count]; mov.u32 %cj_block, %ctaid.x;"
    "\n$cj_search:"
    "\n\tsetp.le.u32 %cj_if, %cj_left, 1; @%cj_if bra.uni $cj_found;"
    "\n\tshr.u32 %cj_half, %cj_left, 1; sub.u32 %cj_left, %cj_left, %cj_half;"
    "\n\tmad.wide.u32 %cj_next, %cj_half, 16, %cj_entry; ld.global.nc.u32 %cj_first, [%cj_next+8];"
    "\n\tsetp.le.u32 %cj_if, %cj_first, %cj_block; @%cj_if mov.u64 %cj_entry, %cj_next; "
    "bra.uni $cj_search;"
    "\n$cj_found:"
    "\n\tld.global.nc.v2.u64 {%cj_item, %cj_next}, [%cj_entry]; "
    "cvta.to.global.u64 %cj_item, %cj_item;"
    "\n\tmov.b64 {%cj_first, %cj_half}, %cj_next; sub.u32 %cj_ctaid_x, %cj_block, %cj_first;"
    "\n\tmov.u32 %cj_ctaid_y, 0; mov.u32 %cj_ctaid_z, 0;"
    "\n\tsetp.lt.u32 %cj_if, %cj_ctaid_x, %cj_half; @%cj_if bra.uni $cj_placed;"
    "\n\tld.global.nc.u32 %cj_left, [%cj_item+4];"
    "\n\tdiv.u32 %cj_first, %cj_ctaid_x, %cj_half; rem.u32 %cj_ctaid_x, %cj_ctaid_x, %cj_half;"
    "\n\tdiv.u32 %cj_ctaid_z, %cj_first, %cj_left; rem.u32 %cj_ctaid_y, %cj_first, %cj_left;"
    "\n$cj_placed:\n\t}";

_Static_assert(sizeof(cj_item_entry) == 16 && offsetof(cj_item_entry, first_block) == 8 &&
                   offsetof(cj_item_head, grid) == 0,
               "the PTX has these numbers");

static void name_args(cj_writer *w, const cj_function *kernel) {
    size_t used = sizeof(cj_item_head);
    size_t offset = 0;
    cj_variable arg;
    const cj_token *at = kernel->params;
    for (uint32_t i = 0; at < kernel->params_end; i++) {
        (void)place_arg(&at, kernel->params_end, &used, &arg, &offset);
        cj_text_printf(&w->out, "\n\t.reg .b64 %%cj_arg_%u; add.s64 %%cj_arg_%u, %%cj_item, %zu;",
                       i, i, offset);
    }
}

/* Every thread writes the same bytes before it reads them, so the relay needs no barrier. */
void cj_write_item_prologue(cj_writer *w) {
    const bool is_kernel = w->flow->roots[w->function];
    if (!is_kernel && !w->has_relay)
        return;
    cj_text_add(&w->out, "\n\t.reg .b64 %cj_item; .reg .b32 %cj_ctaid_x, %cj_ctaid_y, %cj_ctaid_z, "
                         "%cj_nctaid_x, %cj_nctaid_y, %cj_nctaid_z;");
    if (is_kernel) {
        cj_text_add(&w->out, find_item);
        name_args(w, &w->ptx->symbols[w->function].function);
    }
    if (w->has_relay)
        cj_text_add(&w->out, is_kernel ? "\n\tst.volatile.shared.u64 [" RELAY "], %cj_item;"
                                       : "\n\tld.shared.u64 %cj_item, [" RELAY "];");
    for (int i = 0; i < 3; i++) {
        const char axis = "xyz"[i];
        cj_text_printf(&w->out, "\n\tld.global.nc.u32 %%cj_nctaid_%c, [%%cj_item+%d];", axis,
                       4 * i);
        if (w->has_relay && is_kernel)
            cj_text_printf(&w->out, " st.volatile.shared.u32 [" RELAY "+%d], %%cj_ctaid_%c;",
                           8 + 4 * i, axis);
        else if (w->has_relay)
            cj_text_printf(&w->out, " ld.shared.u32 %%cj_ctaid_%c, [" RELAY "+%d];", axis,
                           8 + 4 * i);
    }
}

static bool is_arg(const cj_writer *w, const cj_token *token) {
    return token->kind == CJ_TOKEN_REGISTER && token->is_param && w->flow->roots[w->function] &&
           token->index < w->ptx->symbols[w->function].function.param_count;
}

/* In a kernel, the only other parameters are those of its calls, which go by their names. */
const char *cj_space_in_batch(const cj_writer *w, const cj_instruction *in,
                              const cj_token *modifier) {
    if (!w->flow->roots[w->function] || !cj_token_among(modifier, " .param .param::entry "))
        return NULL;
    if (cj_token_is(in->opcode, "cvta"))
        return ".global";
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    return cj_token_is(in->opcode, "ld") && cj_operand_is_address(o[1]) &&
                   (is_arg(w, o[1].first + 1) || !o[1].first[1].is_param)
               ? ".global.nc"
               : NULL;
}

void cj_write_operand_in_batch(cj_writer *w, const cj_token *token) {
    if (is_arg(w, token)) {
        cj_replace(w, token, "");
        cj_text_printf(&w->out, "%%cj_arg_%u", token->index);
    } else if (is_block_register(token)) {
        cj_replace(w, token, "");
        cj_text_printf(&w->out, "%%cj_%.*s_%c", (int)token->length - 1, token->text + 1,
                       token[1].text[1]);
        w->from = cj_end_of(token + 1);
    }
}
