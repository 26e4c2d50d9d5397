/* Values that are known when the code is written: loads of them become numbers. */
#include <inttypes.h>

#include "ptx/internal.h"

cj_load cj_ptx_load_size(const cj_instruction *in) {
    cj_load load = {.symbol = CJ_NONE, .width = 1, .lanes = 1};
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++) {
        const cj_token digits = {
            .text = modifier->text + 2, .length = modifier->length - 2, .kind = CJ_TOKEN_NUMBER};
        uint64_t size = 0;
        if (modifier->length <= 2 || !cj_is_digit(*digits.text) || !cj_token_bits(&digits, &size))
            continue;
        if (modifier->text[1] == 'v') {
            load.lanes = (uint32_t)size;
        } else {
            load.width = (uint32_t)(size / 8);
            load.is_signed = modifier->text[1] == 's';
        }
    }
    return load;
}

bool cj_ptx_direct_load(const cj_instruction *in, cj_load *load) {
    cj_operand o[CJ_MAX_OPERANDS];
    if (!cj_token_is(in->opcode, "ld") || !cj_ptx_modifier(in, ".const") ||
        cj_ptx_split(in, o) != 2 || !cj_operand_is_address(o[1]) ||
        o[1].first[1].kind != CJ_TOKEN_SYMBOL)
        return false;
    const cj_operand rest = {o[1].first + 2, o[1].end - 1};
    *load = cj_ptx_load_size(in);
    load->symbol = o[1].first[1].index;
    return rest.first == rest.end ||
           (cj_token_is(rest.first, "+") &&
            cj_operand_integer((cj_operand){rest.first + 1, rest.end}, &load->offset));
}

bool cj_known_lane(const cj_known *known, const cj_load *load, uint32_t lane, uint64_t *bits) {
    const uint64_t at = load->offset + (uint64_t)lane * load->width;
    if (load->offset >= known->size || at + load->width > known->size || load->width == 0 ||
        load->width > sizeof *bits || (known->mask && memchr(known->mask + at, 0, load->width)))
        return false;
    *bits = 0;
    memcpy(bits, known->values + at, load->width);
    return true;
}

/* The register that a lane is loaded into, or null unless a number can be moved there. */
static const cj_token *register_of(const cj_instruction *in, const cj_load *load, uint32_t lane) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    const bool is_list = cj_token_is(o[0].first, "{");
    if (o[0].end - o[0].first != (is_list ? 2 * (ptrdiff_t)load->lanes + 1 : 1) ||
        (!is_list && load->lanes > 1))
        return NULL;
    const cj_token *const to = o[0].first + is_list + (size_t)2 * lane;
    return to->kind == CJ_TOKEN_REGISTER && to->bytes >= load->width ? to : NULL;
}

bool cj_knows_whole_load(const cj_known *known, const cj_instruction *in, const cj_load *load) {
    uint64_t bits = 0;
    for (uint32_t lane = 0; lane < load->lanes; lane++)
        if (!cj_known_lane(known, load, lane, &bits) || !register_of(in, load, lane))
            return false;
    return load->lanes > 0;
}

/* As bits, which no NaN or denormal loses. A wider register is filled as the load would fill it. */
void cj_write_known_lanes(cj_text *out, const cj_known *known, const cj_instruction *in,
                          const cj_load *load) {
    const char *const guard = cj_first_token(in)->text;
    const cj_token *to = NULL;
    for (uint32_t lane = 0; lane < load->lanes && (to = register_of(in, load, lane)); lane++) {
        uint64_t bits = 0;
        if (!cj_known_lane(known, load, lane, &bits))
            continue;
        const uint64_t sign = (uint64_t)load->is_signed << (8 * load->width - 1);
        cj_text_printf(out, " %.*smov.b%d %.*s, 0x%" PRIX64 ";", (int)(in->opcode->text - guard),
                       guard, 8 * to->bytes, (int)to->length, to->text,
                       ((bits ^ sign) - sign) & UINT64_MAX >> (64 - 8 * to->bytes));
    }
}

void cj_write_initialiser(cj_text *out, const cj_known *known) {
    enum { IN_A_LINE = 32 };
    cj_text_add(out, " = {");
    for (size_t i = 0; i < known->size; i++)
        cj_text_printf(out, "%s%s%d", i > 0 ? "," : "", i % IN_A_LINE ? "" : "\n\t",
                       known->values[i]);
    cj_text_add(out, "}");
}
