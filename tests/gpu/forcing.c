/* Takes a launch's steps by hand, to put bounds or values in its spec. */
#include "gpu.h"
#include "launch/internal.h"

enum { SMALLEST_BOUND = 64 };

static uint32_t bound_for(uint32_t bytes) {
    uint32_t bound = SMALLEST_BOUND;
    while (bound < bytes)
        bound *= 2;
    return bound;
}

static cj_status choose_bounded(const cj_call *call, bounds wanted, cj_tables *tables) {
    CJ_TRY(cj_bind(call, tables));
    cj_choose(call->kernel, tables);
    bool bounded = false;
    for (size_t i = 0; i < tables->count; i++) {
        cj_spec_table *const table = &tables->spec->tables[i];
        const uint32_t bytes = cj_payload_of(&tables->values[i]).bytes;
        const uint32_t bound = wanted.bytes > 0 ? wanted.bytes : bound_for(bytes);
        if (table->length != CJ_LENGTH_ANY || table->home != CJ_HOME_AUTO ||
            (wanted.bytes == 0 && bound > cj_facts_of(wanted.home)->bound_bytes))
            continue;
        if (bytes > bound)
            ck_abort_msg("a table of %u bytes is past the bound of %u", bytes, bound);
        table->length = CJ_LENGTH_BOUNDED;
        table->home = (uint8_t)wanted.home;
        table->bytes = bound;
        bounded = true;
    }
    return bounded ? CJ_OK : cj_fail(CJ_ERROR_UNSUPPORTED, "no table can have a bound");
}

static cj_status submit_as(const cj_call *call, const cj_tables *tables, const cj_spec *spec,
                           const cj_launch_desc *desc) {
    CJ_LIST(cj_payload, payloads, tables->count);
    cj_variant *variant = NULL;
    CJ_TRY(cj_variant_get(&engine->variants, call->kernel, spec, tables->values, CJ_FROM_ANYWHERE,
                          &variant, NULL));
    cj_list_payloads(tables, payloads);
    cj_status status = cj_check_args(variant, desc->args, desc->arg_count);
    if (status == CJ_OK)
        status = cj_submit(&engine->backend.gpu, &variant->run, desc, payloads);
    cj_variant_release(&engine->variants, variant);
    return status;
}

static cj_status submit_bounded(const cj_call *call, bounds wanted, const cj_launch_desc *desc) {
    CJ_TABLES(tables, call, .ready_only = false);
    CJ_TRY(choose_bounded(call, wanted, &tables));
    return submit_as(call, &tables, tables.spec, desc);
}

/* The words that are left out are spoilt, so that baking one shows. */
static cj_status submit_partly_baked(const cj_call *call, const cj_launch_desc *desc) {
    enum { LONGEST = 8192, WORD = 4 };
    CJ_TABLES(tables, call, .exact_only = true);
    CJ_TRY(cj_bind(call, &tables));
    cj_choose(call->kernel, &tables);
    CJ_SCRATCH(cj_spec, spec, cj_spec_bytes(tables.count) + tables.count * 2 * LONGEST);
    cj_spec_copy(spec, tables.spec)->secret = true;
    for (uint32_t i = 0; i < tables.count; i++) {
        const cj_payload value = cj_payload_of(&tables.values[i]);
        unsigned char *const mask = value.bytes <= LONGEST ? cj_spec_bake(spec, i, &value) : NULL;
        for (size_t at = 0; mask && at < value.bytes; at++)
            if (cj_hash(&(size_t){at / WORD + value.bytes}, sizeof at) % 2) {
                mask[at] = 0;
                (mask - value.bytes)[at] ^= 0x5A;
            }
    }
    return spec->baked > 0 ? submit_as(call, &tables, spec, desc)
                           : cj_fail(CJ_ERROR_UNSUPPORTED, "no table is short enough");
}

cj_status launch_partly_baked(cj_kernel *kernel, const cj_launch_desc *desc) {
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = submit_partly_baked(&call, desc);
    cj_call_end(&call);
    return status;
}

cj_status launch_bounded(cj_kernel *kernel, bounds wanted, const cj_launch_desc *desc) {
    if (wanted.home == CJ_HOME_AUTO)
        return cj_launch(kernel, desc);
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = submit_bounded(&call, wanted, desc);
    cj_call_end(&call);
    return status;
}

static cj_status compile_bounded(cj_arena *arena, const cj_call *call, bounds wanted,
                                 cj_built *built) {
    CJ_TABLES(tables, call, .ready_only = false);
    cj_request request;
    CJ_TRY(choose_bounded(call, wanted, &tables));
    CJ_TRY(cj_program_request(arena, call->kernel->program, call->kernel->name, tables.spec, NULL,
                              &request));
    return cj_compile(arena, &request, built);
}

bool is_peeled(cj_kernel *kernel, bounds wanted, const cj_launch_desc *desc) {
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    cj_arena arena = {0};
    cj_built built = {0};
    OK(compile_bounded(&arena, &call, wanted, &built));
    const bool peeled = built.ptx && strstr(built.ptx, "$cj_out_");
    cj_arena_free(&arena);
    cj_call_end(&call);
    return peeled;
}
