/* A checksum shows that an entry is as it was written, but not that it was written well. */
#include <elf.h>
#include <string.h>

#include "core/core.h"

size_t cj_param_limit(int arch, int ptx_version, int driver_version) {
    const bool large =
        arch >= 70 && ptx_version >= 81 && (driver_version == 0 || driver_version >= 12010);
    return large ? 32764 : 4096;
}

/* Moves `*end` past an array, if that starts at or after it. */
static bool follows(uint64_t *end, uint32_t offset, uint32_t count, size_t size) {
    const bool in_order = offset >= *end && offset % sizeof(uint64_t) == 0;
    *end = offset + (uint64_t)count * size;
    return in_order;
}

/* Strings and initial values come first and end with a NUL. Nothing overlaps, so that changing an
 * index changes nothing else. */
static bool has_sound_blocks(const cj_image *image) {
    uint64_t end = sizeof *image + 1;
    return follows(&end, image->args, image->arg_count, sizeof(cj_type)) &&
           follows(&end, image->constants, image->constant_count, sizeof(cj_image_constant)) &&
           follows(&end, image->variables, image->variable_count, sizeof(cj_image_variable)) &&
           follows(&end, image->sizes, image->size_count, sizeof(cj_image_size)) &&
           follows(&end, image->cubin, 1, 1) && end <= image->bytes &&
           *(const char *)cj_image_at(image, image->args - 1) == '\0';
}

/* The driver is given no size. It finds a cubin's end from its tables, and that of PTX, which a GPU
 * newer than NVRTC gets, by a NUL. */
static bool has_sound_cubin(const cj_image *image) {
    const char *const text = cj_image_at(image, image->cubin);
    const Elf64_Ehdr *const elf = cj_image_at(image, image->cubin);
    const uint64_t size = image->bytes - image->cubin;
    if (text[size - 1] == '\0' && strncmp(text, ".version", strlen(".version")) == 0)
        return true;
    return size >= sizeof *elf && memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 &&
           elf->e_shoff <= size && elf->e_phoff <= size &&
           (uint64_t)elf->e_shnum * elf->e_shentsize <= size - elf->e_shoff &&
           (uint64_t)elf->e_phnum * elf->e_phentsize <= size - elf->e_phoff;
}

static bool is_string(const cj_image *image, uint32_t offset) {
    return offset >= sizeof *image && offset < image->args;
}

static bool is_initial(const cj_image *image, uint32_t offset, uint32_t bytes) {
    return offset == 0 || (is_string(image, offset) && bytes <= image->args - offset);
}

/* Launches size arrays on their stacks by these. */
static bool has_sound_counts(const cj_image *image, size_t value_count) {
    const uint64_t slots = (uint64_t)image->param_count + image->upload_count;
    return image->value_count == value_count &&
           slots + image->global_count <= image->constant_count &&
           image->global_count <= image->pointer_count &&
           image->pointer_count - image->global_count <= image->variable_count &&
           image->extra_count == (uint64_t)image->pointer_count + image->size_count &&
           image->extra_count <= slots && image->upload_bytes <= image->bank_bytes &&
           image->bank_bytes <= CJ_BANK_BYTES &&
           image->param_bytes <= cj_param_limit(INT32_MAX, INT32_MAX, 0);
}

/* Whether a bound constant that the kernel uses has the room that its value needs. */
static bool suits(const cj_image_constant *constant, const cj_value *value, bool any_length) {
    const uint32_t packed = cj_payload_of(value).bytes;
    if (constant->on_device != value->on_device ||
        (value->on_device && constant->home == CJ_HOME_PARAMS) || constant->alignment == 0 ||
        (constant->alignment & (constant->alignment - 1)) != 0)
        return false;
    if (constant->type.capacity > 0)
        return constant->bytes == constant->type.capacity;
    if (any_length)
        return constant->bytes == 0 && constant->home == CJ_HOME_GLOBAL && !constant->initial;
    return constant->bytes == (packed > 0 ? packed : 1);
}

/* `home` is what its place in the list implies; CJ_HOME_AUTO for the unbound and the unused. */
static bool is_sound_constant(const cj_image *image, const cj_image_constant *constant,
                              cj_home home, const cj_value *values, bool any_length) {
    if (!is_string(image, constant->name) || !is_string(image, constant->symbol) ||
        !is_string(image, constant->reason) || (unsigned)constant->home > CJ_HOME_GLOBAL ||
        (unsigned)constant->reads > CJ_READS_DIVERGENT ||
        !is_initial(image, constant->initial, constant->bytes))
        return false;
    if (constant->internal)
        return constant->home == home && (home == CJ_HOME_PARAMS || home == CJ_HOME_BANK) &&
               constant->value >= image->value_count &&
               constant->value - image->value_count < image->extra_count && constant->bytes > 0 &&
               constant->bytes <= CJ_POINTER_BYTES && !constant->on_device;
    if (!is_string(image, constant->declaration))
        return false;
    if (constant->value == CJ_NONE)
        return home == CJ_HOME_AUTO;
    return constant->value < image->value_count && !values[constant->value].scalar &&
           constant->type.element.size > 0 && constant->type.capacity <= CJ_MAX_VALUE_BYTES &&
           constant->home == home &&
           (home == CJ_HOME_AUTO || suits(constant, &values[constant->value], any_length));
}

static cj_home home_at(const cj_image *image, uint32_t index) {
    if (index < image->param_count + image->upload_count)
        return index < image->param_count ? CJ_HOME_PARAMS : CJ_HOME_BANK;
    return index - image->param_count - image->upload_count < image->global_count ? CJ_HOME_GLOBAL
                                                                                  : CJ_HOME_AUTO;
}

static bool has_sound_constants(const cj_image *image, const cj_value *values, bool any_length) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    uint64_t param_end = 0;
    uint64_t bank_end = 0;
    uint64_t staged = 0;
    for (uint32_t i = 0; i < image->constant_count; i++) {
        const cj_image_constant *const constant = &constants[i];
        const cj_home home = home_at(image, i);
        if (!is_sound_constant(image, constant, home, values, any_length))
            return false;
        if (home != CJ_HOME_PARAMS && home != CJ_HOME_BANK)
            continue;
        uint64_t *const end = home == CJ_HOME_PARAMS ? &param_end : &bank_end;
        if (constant->offset < *end)
            return false;
        *end = (uint64_t)constant->offset + constant->bytes;
        if (!constant->internal && cj_is_staged(constant, &values[constant->value]))
            staged += constant->bytes;
    }
    return param_end <= image->param_bytes && bank_end == image->upload_bytes &&
           staged == image->staged_bytes;
}

static bool has_sound_extras(const cj_image *image) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    for (const cj_image_variable *v = variables; v < variables + image->variable_count; v++)
        if (!is_string(image, v->name) || !is_string(image, v->key) ||
            (v->obstacle && !is_string(image, v->obstacle)) || v->bytes > CJ_MAX_VALUE_BYTES ||
            !is_initial(image, v->initial, v->bytes))
            return false;
    for (const cj_image_size *size = sizes; size < sizes + image->size_count; size++)
        if (size->value >= image->value_count || (unsigned)size->kind > CJ_SIZE_OFFSETS ||
            size->element_bytes == 0)
            return false;
    return true;
}

bool cj_image_is_sound(const cj_image *image, size_t size, const cj_value *values,
                       size_t value_count, bool any_length) {
    return size >= sizeof *image && image->bytes == size && has_sound_blocks(image) &&
           has_sound_cubin(image) && has_sound_counts(image, value_count) &&
           is_string(image, image->entry) && is_string(image, image->assembler) &&
           has_sound_constants(image, values, any_length) && has_sound_extras(image);
}
