#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cj_arena arena = {0};
    const char *const input = cj_arena_string(&arena, (const char *)data, size);
    REQUIRE(input);
    fuzz(&arena, input, size);
    cj_arena_free(&arena);
    return 0;
}

void fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: broken: %s\nThe last error: %s\n", file, line, condition,
            cj_error_message());
    abort();
}
