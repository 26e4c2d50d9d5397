#include "gpu.h"

const void *noise(size_t number) {
    enum { STARTS = 4093 };
    static _Alignas(16) unsigned words[NOISE_BYTES / 4 + 4 * STARTS];
    if (words[0] == 0) {
        unsigned seed = 1;
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = (unsigned)rand_r(&seed) * 2654435761U;
    }
    return words + 4 * (number % STARTS);
}

unsigned fold(unsigned s, const void *table, size_t count, size_t element_bytes) {
    for (size_t i = 0; i < count; i++) {
        unsigned element = 0;
        memcpy(&element, (const char *)table + i * element_bytes, element_bytes);
        s = s * 31 + element;
    }
    return s;
}

unsigned *zeros_on_device(size_t count) {
    unsigned *const zeros = calloc(count, sizeof *zeros);
    ck_assert_ptr_nonnull(zeros);
    unsigned *const device = on_device(zeros, count * sizeof *zeros);
    free(zeros);
    return device;
}

size_t first_difference(const unsigned *device, const unsigned *expected, size_t count) {
    unsigned *const words = calloc(count, sizeof *words);
    ck_assert_ptr_nonnull(words);
    enter_primary_context();
    raw_check(RAW(cuCtxSynchronize)(), "cuCtxSynchronize");
    OK(cj_download(engine, words, device, count * sizeof *words, NULL));
    size_t i = 0;
    while (i < count && words[i] == expected[i])
        i++;
    free(words);
    return i;
}
