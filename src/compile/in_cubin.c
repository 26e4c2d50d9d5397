/* Places the tables of a cubin that constjit cannot rewrite: each stays where it lies in the bank.
 * Its variables lie in the module too, so a cubin that has any is its program's shared module. */
#include "compile/internal.h"

typedef struct placer {
    cj_arena *arena;
    const cj_request *request;
    const cj_ptx *ptx;
    cj_layout *layout;
    cj_contents contents;
    bool *named; /* for each symbol, whether the kernel's own PTX reaches it */
    bool *used;
    const char *reason;
} placer;

/* Relocatable code from NVRTC has a variable for each constexpr member of the prelude's types. */
static bool is_preludes(const cj_symbol *symbol) {
    const char *const name = symbol->name;
    return strncmp(name, "_ZN", 3) == 0 &&
           strncmp(name + 3 + strspn(name + 3, "0123456789"), "cj_", 3) == 0;
}

/* A function's address is good only in its own module, and a binary does not say who takes one. */
static cj_status find_whether_shared(const placer *p, bool *shared) {
    bool *indirect = NULL;
    CJ_TRY(cj_ptx_find_indirect(p->arena, p->ptx, &indirect));
    *shared = !p->request->kernel;
    for (uint32_t i = 0; i < p->ptx->symbol_count; i++)
        *shared |=
            (cj_is_program_variable(&p->ptx->symbols[i]) && !is_preludes(&p->ptx->symbols[i])) ||
            (indirect[i] && p->ptx->symbols[i].kind == CJ_SYMBOL_KERNEL);
    for (uint32_t i = 0; p->request->source->cubin.data && i < p->contents.count; i++)
        *shared |= p->contents.parts[i].kind == CJ_PART_FUNCTION &&
                   !cj_starts_with(p->contents.parts[i].name, "__cuda");
    *shared &= !p->request->spec->bank_only;
    return CJ_OK;
}

static cj_status check_bound(const placer *p, const cj_symbol *symbol, uint32_t value,
                             const cj_plan_table *table) {
    const cj_spec_table *const given = &p->request->spec->tables[value];
    if (given->home != CJ_HOME_AUTO && given->home != CJ_HOME_BANK)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" cannot leave the bank: %s; leave its home on auto, or use bank",
                       table->name, p->reason);
    if (symbol->variable.has_address && p->layout->indirect)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" cannot be bound: its initialiser holds an address, which no later "
                       "launch could put back; remove its initialiser",
                       table->name);
    return symbol->variable.unsized ? cj_check_share(given, table, "its module", p->reason) : CJ_OK;
}

static cj_status add_table(const placer *p, uint32_t index, const cj_part *part) {
    cj_layout *const layout = p->layout;
    const cj_symbol *const symbol = &p->ptx->symbols[index];
    const cj_size_symbol size = layout->sizes[index];
    const uint32_t array = size.array != CJ_NONE ? size.array : index;
    const uint32_t value = layout->value_of[array];
    const char *const name = value != CJ_NONE ? p->request->names[value]
                                              : cj_symbol_label(p->arena, &p->ptx->symbols[array]);
    if (value == CJ_NONE && p->ptx->symbols[array].variable.unsized && p->named[index])
        return cj_fail_unbound(p->request, name);
    if (size.array != CJ_NONE &&
        (value == CJ_NONE || (size.kind != CJ_SIZE_LENGTH && !p->named[index] &&
                              !p->request->spec->tables[value].ragged)))
        return CJ_OK;
    /* In a shared module, each launch puts back what another may have overwritten. */
    const bool absent = value == CJ_NONE && layout->indirect && !symbol->variable.has_address;
    cj_plan_table *const table = &layout->plan.tables[layout->plan.count++];
    *table = (cj_plan_table){.name = name,
                             .bytes = part->bytes,
                             .alignment = 1,
                             .bound = value != CJ_NONE || absent,
                             .absent = absent,
                             .reads = CJ_READS_UNKNOWN,
                             .tag = index,
                             .home = CJ_HOME_BANK,
                             .slot_home = CJ_HOME_BANK,
                             .reason = p->reason,
                             .offset = part->offset};
    p->used[index] = true;
    if (value == CJ_NONE)
        return CJ_OK;
    if (size.array != CJ_NONE)
        return cj_check_rows(p->request, size, value, name);
    table->on_device = p->request->spec->tables[value].on_device;
    return check_bound(p, symbol, value, table);
}

static int compare_offsets(const void *left, const void *right) {
    const cj_plan_table *const a = left;
    const cj_plan_table *const b = right;
    if (a->bound != b->bound)
        return b->bound - a->bound;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The image's offsets have no gaps. So one copy spans two tables only where nothing lies between
 * them, not even a constant that the source cannot name. */
static cj_status lay_out(const placer *p) {
    cj_plan *const plan = &p->layout->plan;
    qsort(plan->tables, plan->count, sizeof *plan->tables, compare_offsets);
    size_t end = 0;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        table->offset = end;
        end += table->bytes;
    }
    plan->bank_bytes = p->contents.bank_bytes;
    plan->param_bytes = plan->arg_bytes;
    return end <= plan->bank_bytes ? CJ_OK
                                   : cj_fail(CJ_ERROR_UNSUPPORTED,
                                             "the cubin's constants overlap; give its PTX instead");
}

static cj_status place(placer *p, const cj_unit *unit) {
    const uint32_t count = p->ptx->symbol_count;
    cj_layout *const layout = p->layout;
    bool shared = false;
    CJ_TRY(cj_layout_start(p->arena, p->request, unit, layout));
    CJ_TRY(find_whether_shared(p, &shared));
    p->named = cj_arena_alloc(p->arena, count, sizeof(bool));
    layout->used = layout->flow.reached = p->used = cj_arena_alloc(p->arena, count, sizeof(bool));
    layout->flow.uses = cj_arena_alloc(p->arena, count, sizeof(cj_use));
    if (!p->named || !p->used || !layout->flow.uses)
        return cj_fail_memory();
    layout->indirect = shared ? p->used : NULL;
    if (p->request->kernel)
        CJ_TRY(cj_ptx_reach(p->arena, p->ptx, unit->probes.kernel, &p->named));
    for (uint32_t i = 0; i < count; i++) {
        const cj_part *const part = cj_find_part(&p->contents, p->ptx->symbols[i].name);
        if (part && part->kind == CJ_PART_CONSTANT)
            CJ_TRY(add_table(p, i, part));
        else if (part && part->kind == CJ_PART_VARIABLE)
            p->used[i] = layout->flow.uses[i].lost = shared;
    }
    return lay_out(p);
}

cj_status cj_place_in_cubin(cj_arena *arena, const cj_request *request, cj_unit *unit,
                            cj_layout *layout, cj_cubin *cubin) {
    const bool is_linked = request->source->link_count > 0;
    CJ_TRY(cj_use_common_translation(arena, request, unit, layout));
    placer p = {.arena = arena,
                .request = request,
                .ptx = &unit->ptx,
                .layout = layout,
                .reason = is_linked ? "the program is linked with code that is not LTO-IR"
                                    : "the program is a cubin"};
    CJ_TRY(cj_read_cubin(arena, request->source->name, unit->cubin, &p.contents));
    CJ_TRY(place(&p, unit));
    const char *const entry = request->kernel ? unit->ptx.symbols[unit->probes.kernel].name : "";
    const cj_part *const kernel = cj_find_part(&p.contents, entry);
    if (request->kernel && !kernel)
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "kernel \"%s\" is not in the linked program; see that it is not static, and "
                       "look up every template kernel before the first launch",
                       request->kernel);
    /* In the assembler's words, which a report reads. */
    *cubin = (cj_cubin){unit->cubin.data, unit->cubin.size, is_linked ? "nvJitLink" : CJ_OWN_BUILD,
                        cj_format(arena, "'%s': Used %u", entry, kernel ? kernel->registers : 0)};
    return cubin->log ? CJ_OK : cj_fail_memory();
}
