/* The names that the source uses for PTX symbols. */
#include <stdlib.h>

#include "ptx/internal.h"

/* NVRTC wraps what is static or in an unnamed namespace in namespaces of its own. */
static bool is_wrapper(const char *part) {
    return cj_starts_with(part, "_INTERNAL_") || cj_starts_with(part, "_GLOBAL__N_");
}

/* In relocatable code, nvcc puts a counted name of the file before a static one. */
static const char *skip_file_name(const char *symbol) {
    static const char prefix[] = "__nv_static_";
    if (!cj_starts_with(symbol, prefix))
        return symbol;
    char *file = NULL;
    const size_t length = strtoul(symbol + strlen(prefix), &file, 10) + strlen("__");
    return strnlen(file, length) == length ? file + length : symbol;
}

/* Appends the counted name at `at` and returns what follows, or null if there is none. */
static const char *read_part(const char *at, cj_text *name) {
    if (cj_starts_with(at, "St")) {
        cj_text_add(name, "std");
        at += strlen("St");
    }
    at += *at == 'L'; /* internal linkage */
    if (!cj_is_digit(*at))
        return NULL;
    char *part = NULL;
    const size_t length = strtoul(at, &part, 10);
    if (strnlen(part, length) < length)
        return NULL;
    if (!is_wrapper(part))
        cj_text_printf(name, "%s%.*s", name->length ? "::" : "", (int)length, part);
    return part + length;
}

static bool read_name(const char *at, cj_text *name) {
    if (*at != 'N') {
        at = read_part(at, name);
        return at && *at != 'I';
    }
    for (at++; at && *at != 'E';)
        at = read_part(at, name);
    return at != NULL;
}

cj_status cj_demangle(cj_arena *arena, const char *symbol, const char **name) {
    *name = NULL;
    symbol = skip_file_name(symbol);
    cj_text text = {.arena = arena};
    if (!cj_starts_with(symbol, "_Z"))
        cj_text_add(&text, symbol);
    else if (!read_name(symbol + 2, &text))
        return CJ_OK;
    const char *spelt = NULL;
    CJ_TRY(cj_text_finish(&text, &spelt));
    if (cj_is_qualified_name(spelt) && !cj_starts_with(spelt, "__"))
        *name = spelt;
    return CJ_OK;
}

const char *cj_stable_name(cj_arena *arena, const char *symbol) {
    cj_text text = {.arena = arena};
    for (const char *at = symbol; *at;) {
        const char *next = at + 1;
        bool wraps = false;
        if (cj_starts_with(symbol, "_Z") && cj_is_digit(*at)) {
            char *part = NULL;
            const size_t length = strtoul(at, &part, 10);
            /* A number before an E is a template's argument, and no length. */
            next = part + (*part == 'E' ? 0 : strnlen(part, length));
            wraps = is_wrapper(part);
        }
        cj_text_add_bytes(&text, wraps ? "?" : at, wraps ? 1 : (size_t)(next - at));
        at = next;
    }
    const char *name = NULL;
    return cj_text_finish(&text, &name) == CJ_OK ? name : NULL;
}

const char *cj_last_name(const char *symbol, size_t *length) {
    *length = strlen(symbol);
    const char *end = symbol + *length;
    /* Namesakes in one function end in _0, _1 and so on. */
    for (int attempt = 0; attempt < 2 && end > symbol + 2; attempt++, end -= 2)
        for (const char *at = end - 1; at > symbol; at--) {
            char *name = NULL;
            const size_t given = at[-1] == 'E' && cj_is_digit(*at) ? strtoul(at, &name, 10) : 0;
            if (given > 0 && given == (size_t)(end - name)) {
                *length = (size_t)(end - name);
                return name;
            }
        }
    return symbol;
}
