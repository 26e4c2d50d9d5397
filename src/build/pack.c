#include "build/pack.h"

#include "ptx/variable.h"

typedef struct packer {
    cj_text out;
    const cj_request *request;
    const cj_unit *unit;
    const cj_layout *layout;
    cj_image_constant *constants;
    uint32_t constant_count;
} packer;

static uint32_t add_block(cj_text *out, const void *bytes, size_t size) {
    cj_text_add_bytes(out, NULL, cj_align_up(out->length, sizeof(max_align_t)) - out->length);
    const size_t offset = out->length;
    cj_text_add_bytes(out, bytes, size);
    return (uint32_t)offset;
}

static uint32_t add_string(cj_text *out, const char *string) {
    const size_t offset = out->length;
    cj_text_add_bytes(out, string, strlen(string) + 1);
    return (uint32_t)offset;
}

static cj_image_constant *add_constant(packer *p, uint32_t symbol, const char *name,
                                       const char *reason) {
    cj_image_constant *const constant = &p->constants[p->constant_count++];
    constant->name = add_string(&p->out, name);
    constant->symbol = add_string(&p->out, p->unit->ptx.symbols[symbol].name);
    constant->reason = add_string(&p->out, reason);
    constant->value = p->layout->value_of[symbol];
    if (constant->value != CJ_NONE)
        constant->type = p->unit->probes.constants[constant->value].type;
    return constant;
}

static const cj_image_constant *add_table(packer *p, const cj_table *table) {
    cj_image_constant *const constant = add_constant(p, table->tag, table->name, table->reason);
    constant->home = table->home;
    constant->offset = (uint32_t)table->offset;
    constant->bytes = (uint32_t)table->bytes;
    constant->declaration = (uint32_t)p->out.length;
    const cj_placement placement = {table->tag, table->home == CJ_HOME_PARAMS, table->bytes,
                                    table->alignment};
    cj_ptx_write_declaration(&p->out, &p->unit->ptx, &placement);
    cj_text_add_bytes(&p->out, NULL, 1);

    if (table->bound && p->unit->ptx.symbols[table->tag].variable.initialiser) {
        constant->initial = add_block(&p->out, NULL, table->bytes);
        if (!p->out.failed)
            (void)cj_ptx_initial_bytes(&p->unit->ptx.symbols[table->tag],
                                       p->out.data + constant->initial, table->bytes);
    }
    return constant;
}

static void add_home(packer *p, cj_home home, cj_image *header) {
    const cj_plan *const plan = &p->layout->plan;
    for (const cj_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home != home)
            continue;
        const cj_image_constant *const constant = add_table(p, table);
        if (home == CJ_HOME_PARAMS) {
            header->param_count++;
            /* A value falls short of a fixed constant, or of the byte that stands for an empty
             * array. */
            const bool staged = constant->type.capacity > 0 || constant->bytes == 1 ||
                                p->request->values[constant->value].ragged;
            header->staged_bytes += staged ? constant->bytes : 0;
        } else if (table->bound) {
            header->upload_count++;
            header->upload_bytes = constant->offset + constant->bytes;
        }
    }
}

static void add_unused(packer *p) {
    for (uint32_t i = 0; i < p->request->value_count; i++) {
        const uint32_t symbol = p->unit->probes.constants[i].symbol;
        if (!p->request->values[i].scalar && !p->layout->flow.reached[symbol])
            add_constant(p, symbol, p->request->values[i].name, "the kernel does not read it")
                ->declaration = add_string(&p->out, "");
    }
}

cj_status cj_pack_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const cj_cubin *cubin, const cj_image **image) {
    const cj_plan *const plan = &layout->plan;
    packer p = {
        {.arena = arena},
        request,
        unit,
        layout,
        cj_arena_alloc(arena, plan->count + request->value_count, sizeof(cj_image_constant)),
        0};
    if (!p.constants)
        return cj_fail_memory();
    cj_image header = {.arg_count = (uint32_t)unit->probes.arg_count,
                       .bank_bytes = (uint32_t)plan->bank_bytes,
                       .param_bytes = (uint32_t)plan->param_bytes};
    (void)add_block(&p.out, NULL, sizeof header);
    add_home(&p, CJ_HOME_PARAMS, &header);
    add_home(&p, CJ_HOME_BANK, &header);
    add_unused(&p);
    header.entry = add_string(&p.out, unit->ptx.symbols[unit->probes.kernel].name);
    header.assembler = add_string(&p.out, cubin->assembler);
    header.args = add_block(&p.out, unit->probes.args, unit->probes.arg_count * sizeof(cj_type));
    header.constants = add_block(&p.out, p.constants, p.constant_count * sizeof *p.constants);
    header.constant_count = p.constant_count;
    header.cubin = add_block(&p.out, cubin->bytes, cubin->size);
    header.bytes = (uint32_t)p.out.length;
    if (p.out.failed)
        return cj_fail_memory();
    if (p.out.length > UINT32_MAX)
        return cj_fail(CJ_ERROR_LIMIT, "the compiled kernel is larger than 4 GiB");
    *image = memcpy(p.out.data, &header, sizeof header);
    return CJ_OK;
}
