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

static cj_status list_constants(owned_report *owned, cj_program *program, const cj_request *request,
                                const cj_image *image) {
    const cj_image_constant *const constants = cj_image_constants(image);
    cj_constant_report *const lines =
        cj_arena_alloc(&owned->arena, image->constant_count, sizeof *lines);
    const char **const symbols =
        cj_arena_alloc(&owned->arena, image->constant_count, sizeof *symbols);
    if (!lines || !symbols)
        return cj_fail_memory();
    size_t count = 0;
    for (const cj_image_constant *constant = constants;
         constant < constants + image->constant_count; constant++) {
        if (constant->internal)
            continue;
        symbols[count] = cj_image_at(image, constant->symbol);
        lines[count] = describe(&owned->arena, program, image, constant, request->values);
        if (!lines[count++].name)
            return cj_fail_memory();
    }
    owned->report.constants = lines;
    owned->report.constant_count = count;
    return cj_locate_reads(&owned->arena, request, symbols, lines, count);
}

static cj_status fill_report(owned_report *owned, cj_kernel *kernel, const cj_tables *tables) {
    cj_arena *const arena = &owned->arena;
    const bool any_length = cj_spec_is_any_length(tables->spec);
    cj_request request;
    cj_built built = {0};
    CJ_TRY(cj_program_request(arena, kernel->program, kernel->name, tables->spec, tables->values,
                              &request));
    request.for_report = true;
    CJ_TRY(cj_list_instances(arena, kernel->program, &request));
    CJ_TRY(cj_compile(arena, &request, &built));
    const cj_image *const image = built.image;
    CJ_TRY(cj_variables_check(kernel, image));
    owned->report = (cj_report){
        .kernel = cj_arena_string(arena, kernel->name, strlen(kernel->name)),
        .arch = cj_arena_string(arena, request.target->name, strlen(request.target->name)),
        .assembler = cj_image_at(image, image->assembler),
        .ptx = built.ptx,
        .bank_bytes = image->bank_bytes,
        .param_bytes = image->param_bytes,
        .any_length = any_length,
        .stays_exact = kernel->program->catalog.needs_lengths && !any_length ? CJ_NEEDS_LENGTHS
                                                                             : built.stays_exact};
    if (!owned->report.kernel || !owned->report.arch)
        return cj_fail_memory();
    cj_read_resources(&built, &owned->report);
    CJ_TRY(list_constants(owned, kernel->program, &request, image));
    cj_text source = {.arena = arena};
    cj_text_printf(&source, "%s\n%s", built.unit.prelude, built.unit.source);
    return cj_text_finish(&source, &owned->report.source);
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
