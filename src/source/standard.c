/* Stand-ins for standard headers such as <stdint.h>, which NVRTC lacks. */
#include <float.h>
#include <math.h>

#include "source/internal.h"

/* Each header follows a line with a marker and its names. The file's head explains their marks. */
static const char marker[] = "\n//: ";
static const char standard_headers[] = {
#include "kernels_src/standard_headers.inc"
};

/* The stand-ins include these, for the macros that differ between processors. */
#define QUOTE(value) #value
#define HOSTS(name) "#define " #name " " QUOTE(name) "\n"
/* clang-format off */
static const char host_float[] =
    HOSTS(DECIMAL_DIG) HOSTS(LDBL_DECIMAL_DIG) HOSTS(LDBL_DIG) HOSTS(LDBL_MANT_DIG)
    HOSTS(LDBL_HAS_SUBNORM) HOSTS(LDBL_EPSILON) HOSTS(LDBL_TRUE_MIN)
    HOSTS(LDBL_MIN) HOSTS(LDBL_MIN_EXP) HOSTS(LDBL_MIN_10_EXP)
    HOSTS(LDBL_MAX) HOSTS(LDBL_MAX_EXP) HOSTS(LDBL_MAX_10_EXP);
static const char host_math[] =
#ifdef FP_FAST_FMA
    HOSTS(FP_FAST_FMA) HOSTS(FP_FAST_FMAF)
#endif
    HOSTS(FP_ILOGB0) HOSTS(FP_ILOGBNAN);
/* clang-format on */

static cj_status add(cj_arena *arena, cj_source *source, const char *name, const char *text) {
    source->headers =
        cj_arena_grow(arena, source->headers, source->header_count, sizeof *source->headers);
    if (!name || !text || !source->headers)
        return cj_fail_memory();
    source->headers[source->header_count++] = (cj_header){name, text};
    source->standard_count++;
    return CJ_OK;
}

/* The toolkit's headers include C's by their plain names, so those are listed too. C++'s must not
 * be: libcu++ has files of its own with the same names. A name keeps a + or a ~, so that nothing
 * finds the header until the compiler is given it without. */
static cj_status add_name(cj_arena *arena, cj_source *source, const char *name, size_t length,
                          const char **text) {
    const char *const prefixed = cj_format(arena, CJ_STANDARD_PREFIX "%.*s", (int)length, name);
    CJ_TRY(add(arena, source, prefixed, *text));
    if (strchr("+~", *name))
        return CJ_OK;
    /* Its other names include this one, so that #pragma once covers them all. */
    *text = cj_format(arena, "#include \"%s\"\n", prefixed);
    if (!*text)
        return cj_fail_memory();
    return memchr(name, '.', length)
               ? add(arena, source, prefixed + strlen(CJ_STANDARD_PREFIX), *text)
               : CJ_OK;
}

cj_status cj_add_standard_headers(cj_arena *arena, cj_source *source, cj_arena *scratch,
                                  cj_map *names) {
    CJ_TRY(add(arena, source, CJ_STANDARD_PREFIX "host-float", host_float));
    CJ_TRY(add(arena, source, CJ_STANDARD_PREFIX "host-math", host_math));
    for (const char *at = strstr(standard_headers, marker), *next = NULL; at; at = next) {
        const char *const body = strchr(at + 1, '\n') + 1;
        next = strstr(body, marker);
        const char *text =
            cj_arena_string(arena, body, next ? (size_t)(next - body) : strlen(body));
        const bool reads_libcu = text && strstr(text, "#include <cu");
        for (const char *name = at + strlen(marker); name < body;
             name += strcspn(name, " \n") + 1) {
            const char *const start = name + (*name == '*');
            CJ_TRY(add_name(arena, source, start, strcspn(start, " \n"), &text));
            if (!strchr("*+~", *name))
                CJ_TRY(cj_map_add(names, scratch, name, strcspn(name, " \n"), reads_libcu));
        }
    }
    return CJ_OK;
}

const char *cj_name_as_nvcc(const cj_source *source, const cj_header *header) {
    const size_t length = strlen(CJ_STANDARD_PREFIX);
    const char *const mark = header->name + length;
    return header < source->headers + source->standard_count &&
                   strncmp(header->name, CJ_STANDARD_PREFIX, length) == 0 &&
                   (*mark == '+' || (*mark == '~' && source->reads_thrust_complex))
               ? mark + 1
               : header->name;
}
