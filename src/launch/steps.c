/* Bind, choose and get: from a call to its variant, with every check. */
#include "launch/internal.h"

cj_status cj_bind(const cj_call *call, cj_tables *tables) {
    const cj_kernel *const kernel = call->kernel;
    cj_program *const program = kernel->program;
    cj_value *const values = tables->values;
    size_t count = call->binding_count;
    CJ_TRY(cj_read_bindings(call->bindings, count, CJ_FROM_LAUNCH, tables->sizes_only, values));
    CJ_TRY(cj_lookup_values(program, values, count, tables->ready_only));
    const cj_set_query query = {call->set, call->stored, tables->ready_only, tables->doubt_set};
    CJ_TRY(cj_lookup_set(program, &query, values, count, &tables->from_set));
    count += tables->from_set;
    for (size_t i = 0; i < cj_kept_count(call->stored); i++)
        values[count++] = call->stored->values[i];

    tables->count = 0;
    for (cj_value *value = values; value < values + count; value++) {
        value->home =
            value->home != CJ_HOME_AUTO && !program->source.checked ? value->home : program->home;
        if (value->origin == CJ_FROM_LAUNCH || value->id >= kernel->ignores_count ||
            !kernel->ignores[value->id])
            values[tables->count++] = *value;
    }
    CJ_TRY(cj_sort_values(values, &tables->count));
    return tables->sizes_only ? cj_size_counts(program, values, tables->count) : CJ_OK;
}

static bool wants_any_length(const cj_kernel *kernel, const cj_tables *tables) {
    const cj_program *const program = kernel->program;
    if (tables->any_only)
        return true;
    if (tables->exact_only || program->sizing != CJ_SIZING_ADAPTIVE)
        return !tables->exact_only && program->sizing == CJ_SIZING_ANY;
    for (const cj_value *value = tables->values; value < tables->values + tables->count; value++)
        if (value->unsized && cj_facts_of(value->home)->needs_length)
            return false;
    return !cj_kernel_needs_lengths(kernel);
}

static uint64_t hash_of(const cj_spec *spec) {
    return cj_hash(spec, cj_spec_bytes(spec->count));
}

void cj_choose(const cj_kernel *kernel, cj_tables *tables) {
    *tables->spec = (cj_spec){.kernel = kernel->id, .home = (uint8_t)kernel->program->home};
    cj_spec_describe(tables->spec, tables->values, tables->count,
                     wants_any_length(kernel, tables) ? CJ_LENGTH_ANY : CJ_LENGTH_EXACT);
    tables->spec->batched = tables->batched;
    tables->spec->small_window = tables->small_window && cj_spec_is_any_length(tables->spec);
    /* A batch sends kept values as it does the items' own. */
    for (size_t i = 0; tables->batched && i < tables->count; i++)
        tables->spec->tables[i].kept = false;
    if (!tables->batched && kernel->stays_exact &&
        cj_program_has_note(kernel->program, hash_of(tables->spec))) {
        cj_spec_describe(tables->spec, tables->values, tables->count, CJ_LENGTH_EXACT);
        tables->spec->small_window = false;
    }
}

static bool lasts(cj_status failure) {
    return failure == CJ_ERROR_UNSUPPORTED || failure == CJ_ERROR_COMPILE ||
           failure == CJ_ERROR_UNBOUND || failure == CJ_ERROR_LIMIT;
}

static bool may_fall_back(const cj_kernel *kernel, const cj_spec *spec, cj_status status) {
    return (lasts(status) || status == CJ_ERROR_UNAVAILABLE || status == CJ_ERROR_NOT_READY) &&
           kernel->program->sizing == CJ_SIZING_ADAPTIVE && cj_spec_is_any_length(spec) &&
           !spec->batched;
}

/* The failure may come from which tables are bound, or from a scalar, so it holds for one spec. */
static void stay_exact(cj_kernel *kernel, uint64_t failed_spec) {
    cj_program_add_note(kernel->program, failed_spec);
    if (!atomic_exchange(&kernel->stays_exact, true))
        cj_log(&kernel->program->backend->logger, CJ_LOG_WARNING,
               "%s: \"%s\" has no any-length variant for these bindings, so each new shape of them "
               "waits for a compile; constjit explain --sizing any says why",
               kernel->program->source.name, kernel->name);
}

static bool has_data(const cj_value *value) {
    return value->bytes + value->bare_count == 0 || value->data ||
           (value->rows && value->rows->data);
}

cj_status cj_measure_code(const cj_tables *tables, size_t *bytes) {
    *bytes = 0;
    for (const cj_value *value = tables->values; value < tables->values + tables->count; value++) {
        if (!cj_goes_to_code(value))
            continue;
        if (value->on_device)
            return cj_fail(
                CJ_ERROR_UNSUPPORTED,
                "\"%s\" cannot be compiled into the code: its value is in device memory; "
                "leave its home on auto",
                value->name);
        if (!has_data(value))
            return cj_fail(
                CJ_ERROR_INVALID,
                "\"%s\" is forced to code, which needs its values and not only their count",
                value->name);
        if ((*bytes += cj_payload_of(value).bytes) > CJ_MOST_BAKED_BYTES)
            return cj_fail_too_much_code(value->name, *bytes);
    }
    return CJ_OK;
}

const cj_spec *cj_spec_with_code(const cj_tables *tables, void *room) {
    cj_spec *const spec = cj_spec_copy(room, tables->spec);
    for (uint32_t i = 0; i < tables->count; i++) {
        const cj_payload value = cj_payload_of(&tables->values[i]);
        if (cj_goes_to_code(&tables->values[i]))
            (void)cj_spec_bake(spec, i, &value);
    }
    return spec;
}

static cj_status get_variant(cj_kernel *kernel, cj_tables *tables, cj_variant **variant) {
    size_t code = 0;
    *variant = NULL;
    CJ_TRY(cj_measure_code(tables, &code));
    CJ_SCRATCH_UP_TO(CJ_MOST_ON_STACK / 4, char, room,
                     code > 0 ? cj_spec_bytes(tables->count) + 2 * code : 0);
    return cj_variant_get(&kernel->program->engine->variants, kernel,
                          code > 0 ? cj_spec_with_code(tables, room) : tables->spec, tables->values,
                          tables->ready_only ? CJ_FROM_MEMORY : CJ_FROM_ANYWHERE, variant,
                          &tables->built);
}

cj_status cj_get(const cj_call *call, cj_tables *tables, cj_variant **variant) {
    cj_kernel *const kernel = call->kernel;
    cj_variants *const variants = &kernel->program->engine->variants;
    cj_status status = CJ_OK;
    cj_status of_any_length = CJ_OK;
    uint64_t failed_spec = 0;
    for (;; cj_choose(kernel, tables)) {
        const size_t known = tables->from_set;
        status = get_variant(kernel, tables, variant);
        const bool doubts = status == CJ_ERROR_NOT_FOUND && call->set && !tables->doubt_set &&
                            kernel->program->catalog.scalar_count > 0;
        tables->doubt_set |= doubts;
        /* A build may show that the program has other names of the set. Then it was the wrong one.
         */
        const cj_status again = call->set ? cj_bind(call, tables) : CJ_OK;
        if (again != CJ_OK || doubts || tables->from_set != known) {
            cj_variant_release(variants, *variant);
            *variant = NULL;
            CJ_TRY(again);
        } else if (may_fall_back(kernel, tables->spec, status)) {
            of_any_length = status;
            failed_spec = hash_of(tables->spec);
            tables->exact_only = true;
        } else {
            break;
        }
    }
    if (status == CJ_OK && lasts(of_any_length))
        stay_exact(kernel, failed_spec);
    return status;
}
