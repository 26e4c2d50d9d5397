/* Takes a launch's steps by hand, to put bounds in its spec. */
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

static cj_status submit_bounded(const cj_call *call, bounds wanted, const cj_launch_desc *desc) {
    CJ_TABLES(tables, call, .ready_only = false);
    CJ_LIST(cj_payload, payloads, cj_call_capacity(call));
    cj_variant *variant = NULL;
    CJ_TRY(choose_bounded(call, wanted, &tables));
    CJ_TRY(cj_variant_get(&engine->variants, call->kernel, tables.spec, tables.values, false,
                          &variant, NULL));
    cj_list_payloads(&tables, payloads);
    cj_status status = cj_check_args(variant, desc->args, desc->arg_count);
    if (status == CJ_OK)
        status = cj_submit(&engine->backend.gpu, &variant->run, desc, payloads);
    cj_variant_release(&engine->variants, variant);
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
