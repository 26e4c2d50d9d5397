/* The model test at length. CONSTJIT_MODEL_LAUNCHES sets that. */
#include "../support/model.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"

enum { LAUNCHES = 5000000, PHASES = 10, MIB = 1 << 20 };

static size_t host_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static size_t device_bytes(void) {
    size_t available = 0;
    size_t total = 0;
    CU(cuMemGetInfo, &available, &total);
    return total - available;
}

/* What is held varies with the variants of the moment. So the least of the last phases is set
 * against the most of the early ones. */
static void expect_flat(const char *name, const size_t bytes[PHASES], size_t slack) {
    size_t early = 0;
    size_t late = SIZE_MAX;
    printf("%s MiB after each phase:", name);
    for (int phase = 0; phase < PHASES; phase++) {
        printf(" %.1f", (double)bytes[phase] / MIB);
        early = phase < 4 && bytes[phase] > early ? bytes[phase] : early;
        late = phase >= PHASES - 3 && bytes[phase] < late ? bytes[phase] : late;
    }
    putchar('\n');
    fflush(stdout);
    ck_assert_msg(late <= early + slack, "%s memory grew from %zu to %zu bytes", name, early, late);
}

START_TEST(random_steps_agree_with_the_model_in_flat_memory) {
    const char *const chosen = getenv("CONSTJIT_MODEL_LAUNCHES");
    const size_t launches = chosen ? strtoull(chosen, NULL, 10) : LAUNCHES;
    size_t host[PHASES];
    size_t device[PHASES];
    model_totals totals;
    start_model(1, launches < LAUNCHES / 10 ? 40 : 600);
    for (int phase = 0; phase < PHASES; phase++) {
        totals = run_model(launches / PHASES);
        host[phase] = host_bytes();
        device[phase] = device_bytes();
    }
    end_model();
    check_model(totals);
    expect_flat("host", host, 4 * MIB);
    expect_flat("device", device, 4 * MIB);
}
END_TEST

const test_entry model_tests[] = {{&random_steps_agree_with_the_model_in_flat_memory, 1}, {0}};
