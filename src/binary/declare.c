/* Says in PTX what a cubin holds. */
#include "binary/binary.h"

static void declare_constant(cj_text *out, const cj_part *part) {
    cj_text_printf(out, ".const .b8 %s[%u]", part->name, part->bytes);
    uint32_t used = part->bytes;
    while (used > 0 && part->initial[used - 1] == 0)
        used--;
    /* Only the loader knows the address, so one byte of any address stands for the whole value. */
    if (part->has_address)
        cj_text_printf(out, " = {0xFF(generic(%s))", part->name);
    for (uint32_t i = 0; i < used && !part->has_address; i++)
        cj_text_printf(out, "%s%u", i == 0 ? " = {" : ",", part->initial[i]);
    cj_text_add(out, used > 0 || part->has_address ? "};\n" : ";\n");
}

void cj_declare_part(cj_text *out, const cj_part *part) {
    if (part->kind == CJ_PART_CONSTANT)
        declare_constant(out, part);
    if (part->kind == CJ_PART_VARIABLE)
        cj_text_printf(out, ".global .b8 %s[%u];\n", part->name, part->bytes);
    if (part->kind != CJ_PART_KERNEL)
        return;
    cj_text_printf(out, ".entry %s(", part->name);
    for (uint32_t i = 0; i < part->param_count; i++)
        cj_text_printf(out, "%s.param .b8 $%u[%u]", i > 0 ? ", " : "", i, part->param_bytes[i]);
    cj_text_add(out, ") { ret; }\n");
}

cj_status cj_declare_contents(cj_arena *arena, const cj_contents *contents, const char **text) {
    const cj_part *const end = contents->parts + contents->count;
    cj_text out = {.arena = arena};
    cj_text_printf(&out, ".version 8.1\n.target sm_%d\n.address_size 64\n", contents->arch);
    for (const cj_part *part = contents->parts; part < end; part++)
        cj_declare_part(&out, part);
    /* A program lists the variables that some code names. */
    cj_text_add(&out, ".func $uses() { .reg .b64 %a;\n");
    for (const cj_part *part = contents->parts; part < end; part++)
        if (part->kind == CJ_PART_VARIABLE)
            cj_text_printf(&out, "mov.u64 %%a, %s;\n", part->name);
    cj_text_add(&out, "ret; }\n");
    return cj_text_finish(&out, text);
}
