/* Compiles a variant only to report on it. */
#include <stdlib.h>

#include "launch/internal.h"

typedef struct owned_report {
    cj_report report;
    cj_arena arena;
} owned_report;

/* An image has no type for a constant that was not bound. One that has no name to ask by is counted
 * in bytes, as the PTX has it. */
static size_t element_bytes(cj_program *program, const cj_image *image,
                            const cj_image_constant *constant) {
    if (constant->value != CJ_NONE)
        return constant->type.element.size;
    const char *const name = cj_image_at(image, constant->name);
    cj_catalog_entry entry;
    return strncmp(name, "_Z", 2) != 0 && cj_lookup_name(program, name, &entry) == CJ_OK
               ? entry.type.element.size
               : 1;
}

/* Null if memory runs out. */
static const char *name_in_source(cj_arena *arena, const char *name) {
    if (!cj_is_function_static(name))
        return name;
    size_t length = 0;
    const char *const last = cj_last_name(name, &length);
    return cj_arena_string(arena, last, length);
}

static cj_constant_report describe(cj_arena *arena, cj_program *program, const cj_image *image,
                                   const cj_image_constant *constant, const cj_value *values) {
    cj_constant_report line = {.name = name_in_source(arena, cj_image_at(image, constant->name)),
                               .declaration = cj_image_at(image, constant->declaration),
                               .reason = cj_image_at(image, constant->reason),
                               .element_bytes = element_bytes(program, image, constant),
                               .bytes = constant->bytes,
                               .home = constant->home,
                               .reads = constant->reads,
                               .constant_loads = constant->constant_loads};
    if (constant->value != CJ_NONE && constant->type.capacity == 0) {
        line.bytes = values[constant->value].bytes;
        line.rows = values[constant->value].detail;
    } else if (constant->value != CJ_NONE) {
        line.bytes = constant->type.capacity;
    }
    line.count = line.bytes / line.element_bytes;
    return line;
}

static cj_status list_constants(owned_report *owned, cj_program *program, const cj_value *values,
                                const cj_evidence *evidence) {
    const cj_image *const image = evidence->image;
    const cj_image_constant *const constants = cj_image_constants(image);
    cj_constant_report *const lines =
        cj_arena_alloc(&owned->arena, image->constant_count, sizeof *lines);
    cj_payload *const payloads =
        cj_arena_alloc(&owned->arena, image->value_count, sizeof *payloads);
    if (!(owned->report.constants = lines) || !payloads)
        return cj_fail_memory();
    for (size_t i = 0; i < image->value_count; i++)
        payloads[i] = cj_payload_of(&values[i]);
    const bool has_riders = cj_count_riders(image, payloads).count > 0;
    for (size_t i = 0; i < image->constant_count; i++) {
        if (constants[i].internal)
            continue;
        cj_constant_report *const line = &lines[owned->report.constant_count++];
        *line = describe(&owned->arena, program, image, &constants[i], values);
        if (has_riders && constants[i].rides && line->home == CJ_HOME_GLOBAL) {
            line->home = CJ_HOME_PARAMS;
            line->reason = "each launch gives its length, and these tables fit inside it";
        }
        line->checked = evidence->checked[i];
        line->file = evidence->places[i].file;
        line->line = evidence->places[i].line;
        if (!line->name)
            return cj_fail_memory();
    }
    return CJ_OK;
}

static cj_status read_or_compile(cj_arena *arena, cj_program *program, const cj_request *request,
                                 cj_evidence *evidence) {
    cj_cache *const cache = &program->backend->cache;
    const cj_digest key = cj_report_key(request);
    cj_bytes saved = {0};
    if (request->source->cacheable)
        saved.data = cj_cache_read(cache, arena, cj_entry_for(request, key), &saved.size);
    if (saved.data && cj_evidence_read(arena, saved, request->spec, evidence))
        return cj_check_values(evidence->image, request->values);
    CJ_TRY(cj_gather_evidence(arena, request, evidence));
    if (!cache->folder || !cj_cache_takes(cache, request->source))
        return CJ_OK;
    cj_text out = {.arena = arena};
    cj_evidence_write(&out, evidence);
    CJ_TRY(cj_text_finish(&out, &saved.data));
    cj_cache_write(cache, cj_entry_for(request, key), saved.data, out.length);
    cj_lock_and_save_manifest(program);
    return CJ_OK;
}

static cj_status fill_report(owned_report *owned, cj_kernel *kernel, const cj_tables *tables) {
    cj_arena *const arena = &owned->arena;
    const bool any_length = cj_spec_is_any_length(tables->spec);
    cj_request request;
    cj_evidence evidence;
    size_t code = 0;
    CJ_TRY(cj_measure_code(tables, &code));
    void *const room = cj_arena_alloc(arena, cj_spec_bytes(tables->count) + 2 * code, 1);
    if (!room)
        return cj_fail_memory();
    CJ_TRY(cj_program_request(arena, kernel->program, kernel->name, cj_spec_with_code(tables, room),
                              tables->values, &request));
    request.for_report = true;
    CJ_TRY(cj_list_instances(arena, kernel->program, &request));
    CJ_TRY(read_or_compile(arena, kernel->program, &request, &evidence));
    const cj_image *const image = evidence.image;
    CJ_TRY(cj_variables_check(kernel, image));
    CJ_TRY(any_length ? CJ_OK : cj_settle_lengths(kernel));
    const cj_bytes cubin = {cj_image_at(image, image->cubin), image->bytes - image->cubin};
    const bool has_cubin = !cj_is_ptx(cubin.data);
    owned->report = (cj_report){
        .kernel = cj_arena_string(arena, kernel->name, strlen(kernel->name)),
        .arch = cj_arena_string(arena, request.target->name, strlen(request.target->name)),
        .assembler = cj_image_at(image, image->assembler),
        .source = evidence.source,
        .ptx = evidence.ptx,
        .bank_bytes = image->bank_bytes,
        .param_bytes = image->param_bytes,
        .any_length = any_length,
        .stays_exact = !any_length && cj_kernel_needs_lengths(kernel) ? CJ_NEEDS_LENGTHS
                                                                      : evidence.stays_exact,
        .cubin = has_cubin ? cubin.data : NULL,
        .cubin_bytes = has_cubin ? cubin.size : 0,
        .unmerged = cj_kernel_needs_lengths(kernel) ? CJ_NEEDS_LENGTHS : evidence.unmerged,
        .warnings = evidence.warnings};
    if (!owned->report.kernel || !owned->report.arch)
        return cj_fail_memory();
    cj_read_resources(&evidence, &owned->report);
    return list_constants(owned, kernel->program, request.values, &evidence);
}

/* Under adaptive sizing it is the exact variant, where a hot shape ends up, that is of interest. */
static cj_status explain(owned_report *owned, const cj_call *call) {
    const bool adaptive = call->kernel->program->sizing == CJ_SIZING_ADAPTIVE;
    CJ_TABLES(tables, call, .sizes_only = true, .exact_only = adaptive);
    CJ_TRY(cj_bind(call, &tables));
    cj_choose(call->kernel, &tables);
    return fill_report(owned, call->kernel, &tables);
}

cj_status cj_report_new(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                        cj_report **report) {
    owned_report *const owned = calloc(1, sizeof *owned);
    if (!owned)
        return cj_fail_memory();
    const cj_call call = cj_call_begin(kernel, bindings, count, NULL);
    const cj_status status = explain(owned, &call);
    cj_call_end(&call);
    if (status == CJ_OK)
        *report = &owned->report;
    else
        cj_report_free(&owned->report);
    return status;
}

void cj_report_free(cj_report *report) {
    owned_report *const owned = (owned_report *)report;
    cj_arena_free(&owned->arena);
    free(owned);
}
