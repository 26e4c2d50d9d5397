/* Specs, and the homes that they name. */
#include "core/core.h"

_Static_assert(sizeof(cj_spec) == 16 && sizeof(cj_spec_table) == 24,
               "specs are compared as bytes, so they have no padding");

const cj_home_facts *cj_facts_of(cj_home home) {
    static const cj_home_facts homes[CJ_MOST_HOMES] = {
        [CJ_HOME_AUTO] = {"auto", false, 0, 0},
        [CJ_HOME_BANK] = {"bank", true, CJ_BANK_BYTES, 0},
        [CJ_HOME_PARAMS] = {"params", true, CJ_BANK_BYTES / 2, 8192},
        [CJ_HOME_GLOBAL] = {"global", false, SIZE_MAX, 0},
        [CJ_HOME_SHARED] = {"shared", true, 0, 32768}};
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
