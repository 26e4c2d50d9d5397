/* The keys cover what the user gave and nothing that constjit generates, so that later releases
 * find the same entries. Changing one loses users' shipped caches. */
#include "cache/internal.h"

static cj_digest start(const cj_request *request, const char *kind) {
    cj_digest key = request->source->digest;
    cj_digest_text(&key, kind);
    cj_digest_text(&key, request->target->name);
    cj_digest_number(&key, request->source->options.count);
    for (size_t i = 0; i < request->source->options.count; i++)
        cj_digest_text(&key, request->source->options.items[i]);
    return key;
}

static void add_value(cj_digest *key, const cj_value *value, bool any_length) {

    const uint64_t of_scalar[] = {value->element.size, value->element.kind, value->detail};
    const uint64_t of_constant[] = {
        value->home,   value->origin != CJ_FROM_LAUNCH, value->on_device,
        value->ragged, cj_key_bytes(value, any_length), cj_key_detail(value, any_length)};
    cj_digest_text(key, value->name);
    if (value->scalar)
        cj_digest_add(key, of_scalar, sizeof of_scalar);
    else
        cj_digest_add(key, of_constant, sizeof of_constant);
}

static cj_digest finish(cj_digest key, const cj_request *request) {
    for (size_t i = 0; i < request->value_count; i++)
        add_value(&key, &request->values[i], request->any_length);
    return key;
}

cj_digest cj_image_key(const cj_request *request) {
    const cj_target *const target = request->target;
    const uint64_t choices[] = {request->home, request->bank_only, request->any_length,
                                cj_param_limit(target->arch, INT32_MAX, target->driver_version)};
    cj_digest key = start(request, "image");
    cj_digest_text(&key, request->kernel);
    cj_digest_add(&key, choices, sizeof choices);
    return finish(key, request);
}

cj_digest cj_manifest_key(const cj_request *request) {
    return finish(start(request, "manifest"), request);
}
