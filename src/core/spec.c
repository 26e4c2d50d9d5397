/* Specs, and the homes that they name. */
#include "core/core.h"

_Static_assert(sizeof(cj_spec) == 24 && sizeof(cj_spec_table) == 32,
               "specs are compared as bytes, so they have no padding");

const cj_home_facts *cj_facts_of(cj_home home) {
    static const cj_home_facts homes[CJ_MOST_HOMES] = {
        [CJ_HOME_AUTO] = {"auto", false, 0, 0},
        [CJ_HOME_BANK] = {"bank", true, CJ_BANK_BYTES, 0},
        [CJ_HOME_PARAMS] = {"params", true, CJ_BANK_BYTES / 2, 8192},
        [CJ_HOME_GLOBAL] = {"global", false, SIZE_MAX, 0},
        [CJ_HOME_SHARED] = {"shared", true, CJ_SHARED_BYTES, 32768},
        [CJ_HOME_CODE] = {"code", true, 0, 0}};
    return (unsigned)home < CJ_MOST_HOMES && homes[home].name ? &homes[home] : NULL;
}

size_t cj_param_limit(int arch, int ptx_version, int driver_version) {
    const bool large =
        arch >= 70 && ptx_version >= 81 && (driver_version == 0 || driver_version >= 12010);
    return large ? 32764 : 4096;
}

static cj_length length_of(const cj_value *value, cj_length of_unsized) {
    if (value->name_only)
        return CJ_LENGTH_ANY;
    if (value->unsized)
        return of_unsized;
    return value->may_be_unsized || value->scalar ? CJ_LENGTH_EXACT : CJ_LENGTH_DECLARED;
}

void cj_spec_describe(cj_spec *spec, const cj_value *values, size_t count, cj_length length) {
    spec->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        const cj_value *const value = &values[i];
        const cj_length own = length_of(value, length);
        spec->tables[i] =
            (cj_spec_table){.detail = own == CJ_LENGTH_ANY ? 0 : value->detail,
                            .id = value->id,
                            .bytes = own == CJ_LENGTH_EXACT ? value->bytes + value->bare_count : 0,
                            .length = (uint8_t)own,
                            .home = (uint8_t)value->home,
                            .kind = (uint8_t)(value->scalar ? value->element.kind : CJ_KIND_ANY),
                            .in_elements = value->bare_count > 0,
                            .kept = value->origin != CJ_FROM_LAUNCH,
                            .ragged = value->ragged,
                            .scalar = value->scalar,
                            .on_device = value->on_device};
    }
}

bool cj_spec_is_any_length(const cj_spec *spec) {
    for (uint32_t i = 0; i < spec->count; i++)
        if (cj_length_varies(&spec->tables[i]))
            return true;
    return false;
}

unsigned char *cj_spec_bake(cj_spec *spec, uint32_t index, const cj_payload *value) {
    unsigned char *const values = (unsigned char *)spec + cj_spec_size(spec);
    spec->tables[index].baked = value->bytes;
    spec->tables[index].baked_at = value->bytes > 0 ? (uint16_t)spec->baked : 0;
    spec->baked += value->bytes;
    cj_payload_write(value, NULL, values, value->bytes);
    return memset(values + value->bytes, UCHAR_MAX, value->bytes);
}

bool cj_baked_matches(const cj_spec *spec, const cj_spec_table *table, const cj_payload *value) {
    const unsigned char *const baked = cj_baked_values(spec, table);
    const unsigned char *const mask = baked + table->baked;
    const unsigned char *const given = value->data;
    if (value->rows || value->bytes != table->baked ||
        (table->ragged &&
         (value->bytes - value->extra != table->bytes || cj_payload_rows(value) != table->detail)))
        return false;
    if (table->home == CJ_HOME_CODE)
        return table->baked == 0 || memcmp(given, baked, table->baked) == 0;
    uint64_t differences = 0;
    size_t at = 0;
    for (uint64_t words[3]; at + sizeof *words <= table->baked; at += sizeof *words) {
        memcpy(&words[0], given + at, sizeof *words);
        memcpy(&words[1], baked + at, sizeof *words);
        memcpy(&words[2], mask + at, sizeof *words);
        differences |= (words[0] ^ words[1]) & words[2];
    }
    for (; at < table->baked; at++)
        differences |= (given[at] ^ baked[at]) & mask[at];
    return differences == 0;
}

cj_status cj_fail_too_much_code(const char *name, size_t bytes) {
    return cj_fail(CJ_ERROR_LIMIT,
                   "with \"%s\", the tables in the code take %s bytes, and the most is %s; leave "
                   "its home on auto",
                   name, cj_digits(bytes).text, cj_digits(CJ_MOST_BAKED_BYTES).text);
}
