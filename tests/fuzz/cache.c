/* A file of the disk cache. Whatever its header says, the rest is also read as a manifest and as an
 * image, as it would be behind a right checksum. */
#include "cache/internal.h"
#include "compile/compile.h"
#include "core/core.h"
#include "fuzz.h"
#include "gpu/internal.h"
#include "program/internal.h"

enum {
    HEADER_BYTES = 64,
    KEY_AT = 16,
    LENGTH_AT = 48,
    CHECKSUM_AT = 56,
    MOST_VALUES = 16,
    MOST_BYTES = CJ_BANK_BYTES
};

/* The sanitizer sees a read past the end of this. */
static void *exact_copy(cj_arena *arena, const void *bytes, size_t size) {
    void *const copy = cj_arena_alloc(arena, size, 1);
    REQUIRE(copy);
    return memcpy(copy, bytes, size);
}

static void check_header(cj_arena *arena, const char *input, size_t size) {
    static const cj_cache cache = {.driver_version = 13000};
    char *const entry = exact_copy(arena, input, size);
    cj_digest key = {0};
    if (size < HEADER_BYTES) {
        REQUIRE(!cj_cache_is_usable(&cache, entry, size, key));
        return;
    }
    memcpy(&key, entry + KEY_AT, sizeof key);
    const uint64_t sum =
        cj_hash(entry, CHECKSUM_AT) ^ cj_hash(entry + HEADER_BYTES, size - HEADER_BYTES);
    memcpy(entry + CHECKSUM_AT, &sum, sizeof sum);
    if (!cj_cache_is_usable(&cache, entry, size, key))
        return;
    REQUIRE(memcmp(entry + LENGTH_AT, &(uint64_t){size - HEADER_BYTES}, sizeof(uint64_t)) == 0);
    REQUIRE(!cj_cache_is_usable(&cache, entry, size, (cj_digest){key.high, key.low + 1}));
    entry[sum % size] ^= 1;
    REQUIRE(!cj_cache_is_usable(&cache, entry, size, key));
}

static void use_entry(const cj_catalog_entry *entry) {
    if (entry->initial)
        (void)cj_hash(entry->initial, entry->type.capacity);
    REQUIRE(!entry->type.variable || entry->key);
    REQUIRE(entry->type.element.size == 0 || entry->type_name);
    if (entry->type_name)
        (void)cj_check_value(&entry->type, &(cj_value){.name = entry->name, .bytes = 12});
}

/* Gives the manifest that a program writes after reading this one, if it took any of it. */
static bool rewrite_manifest(const char *bytes, size_t size, cj_text *out) {
    cj_catalog catalog = {0};
    bool taken = false;
    REQUIRE(cj_manifest_read(&catalog, bytes, size, &taken) == CJ_OK);
    REQUIRE(taken || (catalog.count == 0 && !catalog.kernels && !catalog.surveyed));
    for (uint32_t i = 0; i < catalog.alias_count; i++) {
        const char *const name = catalog.aliases[i].name;
        use_entry(cj_catalog_find(&catalog, name));
        (void)cj_catalog_may_know(&catalog, name);
    }
    for (const cj_kernel *kernel = catalog.kernels; kernel; kernel = kernel->next)
        for (uint32_t i = 0; i < kernel->ignores_count; i++)
            REQUIRE(((const unsigned char *)kernel->ignores)[i] <= 1);
    cj_manifest_write(out, &catalog);
    cj_arena_free(&catalog.arena);
    return taken;
}

static void check_manifest(cj_arena *arena, const char *bytes, size_t size) {
    cj_text once = {.arena = arena};
    cj_text twice = {.arena = arena};
    if (!rewrite_manifest(bytes, size, &once))
        return;
    REQUIRE(rewrite_manifest(once.data, once.length, &twice));
    REQUIRE(once.length == twice.length && memcmp(once.data, twice.data, once.length) == 0);
}

/* The launch that the image seems to be for. */
static void guess_launch(const cj_image *image, size_t size, cj_value *values, cj_spec *spec) {
    if (size < sizeof *image)
        return;
    const size_t count = image->value_count % MOST_VALUES;
    cj_length length = CJ_LENGTH_EXACT;
    bool is_bounded[MOST_VALUES] = {false};
    cj_image_constant constant;
    for (size_t i = 0, at = image->constants;
         i < image->constant_count && at + sizeof constant <= size; i++, at += sizeof constant) {
        memcpy(&constant, (const char *)image + at, sizeof constant);
        if (constant.value >= count)
            continue;
        const uint32_t bytes = constant.type.capacity > 0 ? constant.bytes / 2 : constant.bytes;
        values[constant.value] = (cj_value){.bytes = bytes % MOST_BYTES,
                                            .unsized = constant.type.capacity == 0,
                                            .on_device = constant.on_device};
        length = constant.home == CJ_HOME_GLOBAL && constant.bytes == 0 ? CJ_LENGTH_ANY : length;
        /* In params, an exact table and a bounded one look alike. */
        is_bounded[constant.value] =
            values[constant.value].unsized &&
            (constant.home == CJ_HOME_SHARED
                 ? constant.bytes == 0
                 : constant.home == CJ_HOME_PARAMS && image->size_count > 0);
    }
    cj_spec_describe(spec, values, count, length);
    for (size_t i = 0; i < count; i++)
        if (is_bounded[i]) {
            spec->tables[i].length = CJ_LENGTH_BOUNDED;
            spec->tables[i].bytes = values[i].bytes;
            values[i].bytes /= 2;
        }
}

static void use_string(const cj_image *image, uint32_t offset) {
    REQUIRE(offset + strlen(cj_image_at(image, offset)) < image->bytes);
}

/* Copies each value as a launch does, into buffers of the sizes that the image gives. */
static void use_constants(cj_arena *arena, const cj_image *image, const cj_value *values) {
    static unsigned char data[MOST_BYTES];
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    unsigned char *staged = cj_arena_alloc(arena, image->staged_bytes, 1);
    unsigned char *const bank = cj_arena_alloc(arena, image->upload_bytes, 1);
    for (uint32_t i = 0; i < image->constant_count; i++) {
        const cj_image_constant *const c = &constants[i];
        const void *const initial = cj_image_initial(image, c);
        use_string(image, c->name);
        use_string(image, c->symbol);
        if (initial)
            (void)cj_hash(initial, c->bytes);
        if (i >= image->param_count + image->upload_count) {
            REQUIRE(c->value < image->value_count ||
                    (c->value == CJ_NONE && c >= cj_image_globals(image) + image->global_count));
            continue;
        }
        if (c == cj_image_window(image))
            continue;
        REQUIRE(c->value < image->value_count + image->extra_count);
        const cj_payload value = {.data = data,
                                  .bytes = c->value < image->value_count ? values[c->value].bytes
                                                                         : CJ_POINTER_BYTES};
        if (i >= image->param_count) {
            cj_payload_write(&value, initial, bank + c->offset, c->bytes);
        } else if (value.bytes < c->bytes) {
            cj_payload_write(&value, initial, staged, c->bytes);
            staged += c->bytes;
        }
    }
}

/* Packs the parameters as a launch does that sends the whole window. */
static void use_window(cj_arena *arena, const cj_image *image, const cj_value *values) {
    static const unsigned char data[MOST_BYTES];
    cj_payload *const payloads = cj_arena_alloc(arena, image->value_count, sizeof *payloads);
    CUdeviceptr *const addresses = cj_arena_alloc(arena, image->pointer_count, sizeof *addresses);
    unsigned char *const block = cj_arena_alloc(arena, image->param_bytes, 1);
    REQUIRE(payloads && addresses && block);
    for (size_t i = 0; i < image->value_count; i++)
        payloads[i] = (cj_payload){.data = data, .bytes = values[i].bytes};
    const cj_riders riders = cj_count_riders(image, payloads);
    REQUIRE(cj_image_window(image)->offset + (size_t)riders.bytes <= image->param_bytes);
    cj_window_pack(image, payloads, addresses, riders, block,
                   image->param_bytes - cj_image_constants(image)->offset);
}

static void check_image(cj_arena *arena, const cj_image *image, size_t size) {
    cj_value values[MOST_VALUES] = {{0}};
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_bytes(MOST_VALUES));
    guess_launch(image, size, values, spec);
    if (!cj_image_is_sound(image, size, spec))
        return;
    use_string(image, image->entry);
    use_string(image, image->assembler);
    (void)cj_hash(cj_image_at(image, image->args), image->arg_count * sizeof(cj_type));
    use_constants(arena, image, values);
    if (cj_image_window(image))
        use_window(arena, image, values);
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    REQUIRE(image->pointer_count - image->global_count <= image->variable_count);
    for (const cj_image_variable *v = variables; v < variables + image->variable_count; v++) {
        use_string(image, v->name);
        use_string(image, v->key);
        if (v->initial)
            (void)cj_hash(cj_image_at(image, v->initial), v->bytes);
    }
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    for (uint32_t i = 0; i < image->size_count; i++)
        REQUIRE(sizes[i].value < spec->count && sizes[i].element_bytes > 0 &&
                image->pointer_count + i < image->extra_count);
}

void fuzz(cj_arena *arena, const char *input, size_t size) {
    check_header(arena, input, size);
    if (size < HEADER_BYTES)
        return;
    size -= HEADER_BYTES;
    const void *const contents = exact_copy(arena, input + HEADER_BYTES, size);
    check_manifest(arena, contents, size);
    check_image(arena, contents, size);
}
