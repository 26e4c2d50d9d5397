/* The names in a source that decide how it is compiled, and what the stand-ins declare for it. */
#include "source/internal.h"

/* As glibc declares int64_t and uint64_t. */
static bool has_long_int64(const char *text) {
    for (const char *at = text; (at = strstr(at, "typedef"));) {
        const char *const end = at + strcspn(at, ";\n");
        const char *const word = memmem(at, (size_t)(end - at), "long", strlen("long"));
        if (word && !memmem(word + 1, (size_t)(end - word - 1), "long", strlen("long")) &&
            memmem(word, (size_t)(end - word), "int64_t", strlen("int64_t")))
            return true;
        at = end;
    }
    return false;
}

void cj_note_names(const char *text, cj_names_seen *seen, cj_source *source) {
    seen->fast |= strstr(text, "int_fast") || strstr(text, "INT_FAST");
    for (const char *at = text; (at = strcasestr(at, "cuda")); at++)
        source->names_runtime |= !cj_starts_with(at, "CUDA_ARCH") &&
                                 !cj_starts_with(at, "CUDACC") && cj_is_letter(at[strlen("cuda")]);
    seen->std |= strstr(text, "std::") || strstr(text, "namespace std");
    seen->long_int64 |= has_long_int64(text);
    source->has_lengths |= cj_scan_lengths(text);
}

cj_status cj_inform_stand_ins(cj_arena *arena, const cj_names_seen *seen, bool reads_libcu,
                              cj_source *source) {
    const char *const given = source->defines;
    const bool is_fast = seen->fast && source->reads_toolkit;
    /* libcu++ insists on long long. */
    const bool is_long = seen->long_int64 && !reads_libcu;
    source->defines =
        cj_format(arena, "%s%s%s%s%s", given, is_fast ? "#define CJ_FAST_BESIDE_TOOLKIT_\n" : "",
                  seen->std && !is_long ? "#define CJ_NAMES_STD_\n" : "",
                  is_long ? "#define CJ_LONG_INT64_\n" : "",
                  strstr(given, "#define NDEBUG ") ? "#include <assert.h>\n" : "");
    return source->defines ? CJ_OK : cj_fail_memory();
}
