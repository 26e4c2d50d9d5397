#include "engine/first.h"

#include "engine/lookup.h"
#include "source/source.h"

enum { MOST_GUESSES = 64 };

static size_t position_of(const cj_first_unit *first, const char *name) {
    size_t at = 0;
    while (at < first->count && strcmp(first->names[at].name, name) != 0)
        at++;
    return at;
}

static void guess(cj_first_unit *first, const char *text) {
    cj_declarations scan = {.at = text};
    size_t length = 0;
    for (const char *found = NULL;
         first->count < MOST_GUESSES && (found = cj_scan_constant(&scan, &length));) {
        const char *const name = cj_arena_string(&first->arena, found, length);
        if (name && position_of(first, name) == first->count)
            first->names[first->count++] =
                (cj_value){.name = name, .name_only = true, .guessed = true};
    }
}

bool cj_make_first_unit(cj_program *program, const char *kernel, cj_unit *unit) {
    cj_first_unit *const first = &program->first;
    if (program->sizing == CJ_SIZING_EXACT || program->scalar_count > 0 || program->source.is_ptx ||
        program->surveyed || !kernel)
        return false;
    cj_arena_free(&first->arena);
    *first = (cj_first_unit){0};
    first->names = cj_arena_alloc(&first->arena, MOST_GUESSES, sizeof *first->names);
    const char *const name = cj_arena_string(&first->arena, kernel, strlen(kernel));
    if (!first->names || !name)
        return false;
    guess(first, program->source.text);
    for (size_t i = program->source.standard_count; i < program->source.header_count; i++)
        guess(first, program->source.headers[i].text);
    cj_request request = cj_program_request(program, name, first->names, first->count);
    request.any_length = true;
    if (cj_check_request(&first->arena, program, &request, (cj_stand_in){0}, &first->unit) != CJ_OK)
        return false;
    first->kernel = name;
    *unit = first->unit;
    return true;
}

static bool answers(const cj_first_unit *first, const cj_request *request,
                    cj_probed_constant *constants) {
    if (!first->kernel || strcmp(first->kernel, request->kernel) != 0)
        return false;
    for (size_t i = 0; i < request->value_count; i++) {
        const size_t at = position_of(first, request->values[i].name);
        if (at == first->count || first->unit.probes.constants[at].symbol == CJ_NONE)
            return false;
        constants[i] = first->unit.probes.constants[at];
    }
    return true;
}

bool cj_take_first_unit(cj_arena *arena, cj_program *program, const cj_request *request,
                        cj_unit *unit) {
    cj_first_unit *const first = &program->first;
    cj_probed_constant *const constants =
        request->any_length ? cj_arena_alloc(arena, request->value_count, sizeof *constants) : NULL;
    if (!constants)
        return false;
    pthread_mutex_lock(&program->check_lock);
    const bool taken = answers(first, request, constants);
    if (taken) {
        *unit = first->unit;
        unit->probes.constants = constants;
        cj_arena_adopt(arena, &first->arena);
        first->kernel = NULL;
    }
    pthread_mutex_unlock(&program->check_lock);
    return taken;
}
