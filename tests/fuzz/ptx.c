/* PTX as a program's source, through all of a build but the assembler. */
#include "ptx/ptx.h"
#include "compile/internal.h"
#include "fuzz.h"
#include "program/internal.h"

enum { MOST_VALUES = 8, MOST_PACKED_BYTES = 1 << 17 };

/* Only C++ is translated again. */
cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit) {
    (void)arena, (void)request, (void)stand_in, (void)unit;
    abort();
}

static unsigned roll(uint64_t *dice, unsigned sides) {
    *dice = *dice * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*dice >> 33) % sides;
}

/* As the tuner does. */
static void bound(cj_spec_table *table, uint64_t *dice) {
    table->length = CJ_LENGTH_BOUNDED;
    table->bytes = 64U << roll(dice, 4);
    table->home = roll(dice, 3) == 0 ? CJ_HOME_SHARED : CJ_HOME_PARAMS;
}

/* Binds the first constants, in homes and at lengths that the text's hash chooses. */
static void choose_launch(cj_arena *arena, const cj_ptx *ptx, uint64_t dice, cj_request *request) {
    static const uint32_t lengths[] = {0, 4, 12, 100, 9000, 40000};
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_bytes(MOST_VALUES));
    const char **const names = cj_arena_alloc(arena, MOST_VALUES, sizeof *names);
    cj_value *const values = cj_arena_alloc(arena, MOST_VALUES, sizeof *values);
    REQUIRE(spec && names && values);
    const cj_length length = roll(&dice, 2) == 0 ? CJ_LENGTH_ANY : CJ_LENGTH_EXACT;
    spec->bank_only = roll(&dice, 8) == 0;
    size_t count = 0;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const cj_symbol *const symbol = &ptx->symbols[i];
        if (symbol->kind == CJ_SYMBOL_KERNEL && symbol->function.body && !request->kernel)
            request->kernel = cj_symbol_label(arena, symbol);
        if (symbol->kind != CJ_SYMBOL_CONSTANT || count == MOST_VALUES ||
            (!symbol->variable.unsized && roll(&dice, 2)))
            continue;
        cj_value *const value = &values[count];
        *value =
            (cj_value){.name = cj_symbol_label(arena, symbol), .unsized = symbol->variable.unsized};
        value->bytes = value->unsized ? lengths[roll(&dice, 6)] : 0;
        value->ragged = value->unsized && roll(&dice, 2);
        value->home = roll(&dice, 4) == 0 ? (cj_home)roll(&dice, 5) : CJ_HOME_AUTO;
        value->origin = (cj_origin)roll(&dice, 3);
        names[count++] = value->name;
    }
    cj_spec_describe(spec, values, count, length);
    for (size_t i = 0; i < count; i++)
        if (spec->tables[i].length == CJ_LENGTH_ANY && !spec->bank_only && roll(&dice, 3) > 0)
            bound(&spec->tables[i], &dice);
    request->spec = spec;
    request->names = names;
    request->values = values;
}

static void check_readings(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel) {
    cj_flow flow;
    cj_readings readings;
    REQUIRE(cj_ptx_flow(arena, ptx, kernel, &flow) == CJ_OK && flow.reached[kernel]);
    REQUIRE(cj_ptx_divergence(arena, ptx, kernel, &flow, &readings) == CJ_OK);
    REQUIRE(cj_ptx_same_reach(ptx, flow.reached, ptx));
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        cj_source_line place = {0};
        if (!readings.symbols[i].worst)
            continue;
        REQUIRE(flow.reached[i] && readings.symbols[i].reads != CJ_READS_UNIFORM);
        REQUIRE(cj_ptx_source_line(arena, ptx, readings.symbols[i].worst, "prelude", &place) ==
                CJ_OK);
        REQUIRE(!place.file == !place.line);
    }
}

/* The new text must declare just what the image tells a launch to expect. */
static const char *check_rewrite(cj_arena *arena, const cj_unit *unit, const cj_layout *layout) {
    cj_ptx_text text;
    cj_ptx again;
    const cj_rewrite rewrite = cj_rewrite_of(layout);
    REQUIRE(cj_ptx_write(arena, &unit->ptx, &layout->flow, &rewrite, &text) == CJ_OK);
    REQUIRE(cj_ptx_read(arena, text.text, &again) == CJ_OK && again.version == unit->ptx.version);
    const cj_symbol *const old = &unit->ptx.symbols[unit->probes.kernel];
    REQUIRE(cj_ptx_find(&again, old->name) != CJ_NONE);
    const cj_function *const kernel = &again.symbols[cj_ptx_find(&again, old->name)].function;
    REQUIRE(kernel->body && kernel->instruction_count >= old->function.instruction_count);
    REQUIRE(kernel->param_bytes == layout->plan.param_bytes);
    REQUIRE(rewrite.window_bytes == 0 || cj_ptx_find(&again, CJ_CHECK_KERNEL) != CJ_NONE);
    for (const cj_placement *p = layout->placements;
         p < layout->placements + layout->placement_count; p++) {
        const uint32_t found = cj_ptx_find(&again, unit->ptx.symbols[p->symbol].name);
        if (p->home == CJ_HOME_SHARED) {
            REQUIRE(found != CJ_NONE && again.symbols[found].variable.bytes == p->bytes);
            continue;
        }
        REQUIRE((found == CJ_NONE) == (p->slot_home == CJ_HOME_PARAMS));
        if (found == CJ_NONE)
            continue;
        REQUIRE(again.symbols[found].kind ==
                (p->slot_home == CJ_HOME_BANK ? CJ_SYMBOL_CONSTANT : CJ_SYMBOL_GLOBAL));
        REQUIRE(again.symbols[found].variable.bytes ==
                (p->is_pointer ? CJ_POINTER_BYTES : p->bytes));
    }
    return text.text;
}

/* The disk cache must take back whatever a build gives it. A driver can load the PTX itself. */
static void check_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const char *text) {
    const cj_cubin cubin = {.bytes = text, .size = strlen(text) + 1, .assembler = "none"};
    cj_image *image = NULL;
    REQUIRE(cj_pack_image(arena, request, unit, layout, &cubin, &image) == CJ_OK);
    REQUIRE(cj_image_is_sound(image, image->bytes, request->spec));
}

static void check_manifest(cj_arena *arena, const cj_request *request, const cj_unit *unit) {
    cj_catalog writer = {0};
    cj_catalog reader = {0};
    cj_text manifest = {.arena = arena};
    bool taken = false;
    REQUIRE(cj_catalog_learn_names(&writer, &unit->ptx) == CJ_OK);
    REQUIRE(cj_catalog_learn_types(&writer, request, unit, NULL, 0) == CJ_OK);
    cj_manifest_write(&manifest, &writer);
    REQUIRE(cj_manifest_read(&reader, manifest.data, manifest.length, &taken) == CJ_OK);
    REQUIRE(taken && reader.alias_count == writer.alias_count);
    cj_arena_free(&writer.arena);
    cj_arena_free(&reader.arena);
}

/* A few bytes of text can initialise a gigabyte, which would only slow the search. */
static bool is_small(const cj_ptx *ptx) {
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (ptx->symbols[i].variable.initialiser &&
            ptx->symbols[i].variable.bytes > MOST_PACKED_BYTES)
            return false;
    return true;
}

void fuzz(cj_arena *arena, const char *input, size_t size) {
    static const cj_target target = {.name = "sm_90", .arch = 90};
    cj_unit unit = {.text = input};
    const cj_status status = cj_ptx_read(arena, input, &unit.ptx);
    REQUIRE(status == CJ_OK || status == CJ_ERROR_COMPILE);
    if (status != CJ_OK)
        return;
    cj_request request = {.source = &(cj_source){.is_ptx = true}, .target = &target};
    choose_launch(arena, &unit.ptx, cj_hash(input, size), &request);
    if (!request.kernel || cj_read_probes(arena, &request, &unit) != CJ_OK)
        return;
    check_readings(arena, &unit.ptx, unit.probes.kernel);
    cj_layout layout;
    if (cj_place_tables(arena, &request, &unit, &layout) != CJ_OK)
        return;
    const char *const text = check_rewrite(arena, &unit, &layout);
    if (!is_small(&unit.ptx))
        return;
    check_image(arena, &request, &unit, &layout, text);
    check_manifest(arena, &request, &unit);
}
