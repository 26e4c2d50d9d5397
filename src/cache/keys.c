/* The keys cover what the user gave and nothing that constjit generates, so that later releases
 * find the same entries. Changing one loses users' shipped caches. */
#include "cache/internal.h"

static cj_digest start(const cj_source *source, const cj_target *target, const char *kind) {
    cj_digest key = source->digest;
    cj_digest_text(&key, kind);
    cj_digest_text(&key, target->name);
    cj_digest_strings(&key, source->options);
    return key;
}

/* A new field goes in only where it is not zero, so that earlier keys stand. */
static void add_table(cj_digest *key, const char *name, const cj_spec *spec,
                      const cj_spec_table *table) {
    const uint64_t of_scalar[] = {table->bytes, table->kind, table->detail};
    const uint64_t of_constant[] = {table->home,
                                    table->kept,
                                    table->on_device,
                                    table->ragged,
                                    table->length == CJ_LENGTH_ANY ? INT32_MAX : table->bytes,
                                    table->detail};
    cj_digest_text(key, name);
    if (table->scalar)
        cj_digest_add(key, of_scalar, sizeof of_scalar);
    else
        cj_digest_add(key, of_constant, sizeof of_constant);
    if (table->length == CJ_LENGTH_BOUNDED)
        cj_digest_text(key, "at most");
    if (table->baked > 0)
        cj_digest_add(key, cj_baked_values(spec, table), 2 * (size_t)table->baked);
}

static cj_digest finish(cj_digest key, const cj_request *request) {
    for (uint32_t i = 0; i < request->spec->count; i++)
        add_table(&key, request->names[i], request->spec, &request->spec->tables[i]);
    return key;
}

cj_digest cj_image_key(const cj_request *request) {
    const cj_target *const target = request->target;
    const cj_spec *const spec = request->spec;
    const uint64_t choices[] = {spec->home, spec->bank_only, cj_spec_is_any_length(spec),
                                cj_param_limit(target->arch, INT32_MAX, target->driver_version)};
    cj_digest key = start(request->source, request->target, "image");
    cj_digest_text(&key, request->kernel);
    cj_digest_add(&key, choices, sizeof choices);
    if (spec->batched || spec->small_window)
        cj_digest_text(&key, spec->batched ? "batched" : "small window");
    return finish(key, request);
}

cj_digest cj_manifest_key(const cj_request *request) {
    return finish(start(request->source, request->target, "manifest"), request);
}

cj_digest cj_report_key(const cj_request *request) {
    const cj_source *const source = request->source;
    cj_digest key = cj_image_key(request);
    cj_digest_text(&key, "report with warnings " PACKAGE_VERSION);
    cj_digest_number(&key, cj_instances_mark(request));
    cj_digest_text(&key, source->text);
    for (size_t i = 0; i < source->header_count; i++)
        cj_digest_text(&key, source->headers[i].text);
    return key;
}

cj_digest cj_files_key(const cj_source *source, const cj_target *target) {
    return start(source, target, "files");
}

cj_digest cj_winners_key(cj_digest image_key, const char *gpu_model) {
    cj_digest_text(&image_key, "winners");
    cj_digest_text(&image_key, gpu_model);
    return image_key;
}

cj_digest cj_expression_key(const cj_request *request, const cj_expression *expression) {
    cj_digest key = start(request->source, request->target, "expression");
    cj_digest_text(&key, expression->declarations);
    cj_digest_text(&key, expression->text);
    return finish(key, request);
}
