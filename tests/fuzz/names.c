/* Names that users give, and symbols that compilers make. */
#include "base/base.h"
#include "fuzz.h"
#include "ptx/ptx.h"

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* A probe holds the name, so it must open no statement, call, comment or string, and must close no
 * bracket of the probe's. */
static void check_carries_no_code(const char *name) {
    REQUIRE(cj_is_letter(*name) && strlen(name) <= 1024);
    REQUIRE(!name[strspn(name, IDENTIFIER ":<>, *-")]);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        REQUIRE(depth > 0 || (depth == 0 && (*at == '>' ? !at[1] : !!strchr(IDENTIFIER ":", *at))));
    }
    REQUIRE(depth == 0);
}

static void check_mangling_is_undone(cj_arena *arena, const char *name) {
    cj_text symbol = {.arena = arena};
    cj_text_add(&symbol, "_ZN");
    for (const char *at = name; *at; at += strspn(at, ":")) {
        const size_t length = strcspn(at, ":");
        cj_text_printf(&symbol, "%zu%.*s", length, (int)length, at);
        at += length;
    }
    cj_text_add(&symbol, "E");
    const char *back = NULL;
    REQUIRE(cj_demangle(arena, symbol.data, &back) == CJ_OK && back && strcmp(back, name) == 0);
}

void fuzz(cj_arena *arena, const char *input, size_t size) {
    const bool accepted = cj_check_name("constant", input) == CJ_OK;
    if (accepted)
        check_carries_no_code(input);
    REQUIRE(cj_is_qualified_name(input) == (accepted && !strchr(input, '<')));
    const bool reserved =
        strncmp(input, "__", 2) == 0 || strstr(input, "_INTERNAL_") || strstr(input, "_GLOBAL__N_");
    if (cj_is_qualified_name(input) && !reserved)
        check_mangling_is_undone(arena, input);

    const char *name = NULL;
    REQUIRE(cj_demangle(arena, input, &name) == CJ_OK);
    if (name)
        check_carries_no_code(name);
    const char *const stable = cj_stable_name(arena, input);
    REQUIRE(stable && (reserved ? strlen(stable) <= size : strcmp(stable, input) == 0));
    size_t length = 0;
    const char *const last = cj_last_name(input, &length);
    REQUIRE(last >= input && last + length <= input + strlen(input));
    REQUIRE(cj_name_distance(input, "geo::w") <= 64 && cj_name_distance("w", input) <= 64);
}
