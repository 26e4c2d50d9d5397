/* Bind, choose and get: from a call to its variant, with every check. */
#include "launch/internal.h"

cj_status cj_bind(const cj_call *call, cj_bound *bound) {
    const cj_kernel *const kernel = call->kernel;
    cj_program *const program = kernel->program;
    cj_value *const values = bound->values;
    size_t count = call->binding_count;
    CJ_TRY(cj_read_bindings(call->bindings, count, CJ_FROM_LAUNCH, bound->sizes_only, values));
    CJ_TRY(cj_lookup_values(program, values, count, bound->ready_only));
    CJ_TRY(cj_lookup_set(program, call->set, call->stored, bound->ready_only, values, count,
                         &bound->from_set));
    count += bound->from_set;
    for (size_t i = 0; i < cj_stored_count(call->stored); i++)
        values[count++] = call->stored->values[i];

    bound->count = 0;
    for (cj_value *value = values; value < values + count; value++) {
        value->home = value->home != CJ_HOME_AUTO ? value->home : program->home;
        if (value->origin == CJ_FROM_LAUNCH || value->id >= kernel->ignores_count ||
            !kernel->ignores[value->id])
            values[bound->count++] = *value;
    }
    return cj_sort_values(values, &bound->count, CJ_BY_NAME);
}

static void describe(const cj_kernel *kernel, cj_length length, cj_bound *bound) {
    *bound->spec = (cj_spec){.kernel = kernel->id, .home = (uint8_t)kernel->program->home};
    cj_spec_describe(bound->spec, bound->values, bound->count, length);
}

static bool wants_any_length(const cj_kernel *kernel, const cj_bound *bound) {
    const cj_program *const program = kernel->program;
    if (program->sizing != CJ_SIZING_ADAPTIVE)
        return program->sizing == CJ_SIZING_ANY;
    for (const cj_value *value = bound->values; value < bound->values + bound->count; value++)
        if (value->unsized && cj_facts_of(value->home)->needs_length)
            return false;
    return !program->catalog.needs_lengths && !kernel->stays_exact;
}

void cj_choose(const cj_kernel *kernel, cj_bound *bound) {
    describe(kernel, wants_any_length(kernel, bound) ? CJ_LENGTH_ANY : CJ_LENGTH_EXACT, bound);
}

void cj_choose_exact(const cj_kernel *kernel, cj_bound *bound) {
    describe(kernel, CJ_LENGTH_EXACT, bound);
}

/* A build may show that the program has more of the set's names. Then it was the wrong one. */
static cj_status get_with_all_names(const cj_call *call, cj_bound *bound, cj_variant **variant) {
    cj_variants *const variants = &call->kernel->program->engine->variants;
    const bool any_length = cj_spec_is_any_length(bound->spec);
    for (;;) {
        const size_t known = bound->from_set;
        const cj_status status = cj_variant_get(variants, call->kernel, bound->spec, bound->values,
                                                bound->ready_only, variant);
        const cj_status again = call->set ? cj_bind(call, bound) : CJ_OK;
        if (again == CJ_OK && bound->from_set == known)
            return status;
        cj_variant_release(variants, *variant);
        *variant = NULL;
        CJ_TRY(again);
        describe(call->kernel, any_length ? CJ_LENGTH_ANY : CJ_LENGTH_EXACT, bound);
    }
}

cj_status cj_get(const cj_call *call, cj_bound *bound, cj_variant **variant) {
    cj_kernel *const kernel = call->kernel;
    const cj_program *const program = kernel->program;
    const cj_status status = get_with_all_names(call, bound, variant);
    const bool lasts = status == CJ_ERROR_UNSUPPORTED || status == CJ_ERROR_COMPILE ||
                       status == CJ_ERROR_UNBOUND || status == CJ_ERROR_LIMIT;
    if (!(lasts || status == CJ_ERROR_UNAVAILABLE || status == CJ_ERROR_NOT_READY) ||
        program->sizing != CJ_SIZING_ADAPTIVE || !cj_spec_is_any_length(bound->spec))
        return status;
    cj_choose_exact(kernel, bound);
    CJ_TRY(get_with_all_names(call, bound, variant));
    if (lasts && !atomic_exchange(&kernel->stays_exact, true))
        cj_log(&program->backend->logger, CJ_LOG_WARNING,
               "%s: \"%s\" has no any-length variant, so each new shape waits for a compile; "
               "constjit explain --sizing any says why",
               program->source.name, kernel->name);
    return CJ_OK;
}
