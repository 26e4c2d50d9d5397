#include "driver.h"

enum { MAX_LENGTH = 64 };

const char two_tables[] = "extern __constant__ int a[], b[];\n"
                          "__global__ void k(int tag, int *out) { *out = a[tag] + b[tag]; }";

cj_status launch_tagged(cj_kernel *kernel, cj_stream stream, int tag, size_t length) {
    int a[MAX_LENGTH];
    int b[MAX_LENGTH];
    for (int i = 0; i < MAX_LENGTH; i++) {
        a[i] = tag + i;
        b[i] = -tag - i;
    }
    const cj_status status =
        cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(tag, (CUdeviceptr)length),
                                    CJ_CONSTS(CJ_ARRAY("b", b, length), CJ_ARRAY("a", a, length))));
    explicit_bzero(a, sizeof a);
    explicit_bzero(b, sizeof b);
    return status;
}

void run_queued_work(void) {
    enter_primary_context();
    raw_check(RAW(cuCtxSynchronize)(), "cuCtxSynchronize");
}

const fake_bytes *table_of(size_t launch, const char *name, size_t param) {
    if (launch >= fake->launch_count)
        ck_abort_msg("launch %zu did not run", launch);
    const fake_launch *const record = &fake->launches[launch];
    for (size_t i = 0; i < record->constant_count; i++)
        if (strcmp(record->constants[i].name, name) == 0)
            return &record->constants[i];
    if (param >= record->param_count)
        ck_abort_msg("launch %zu has no %s", launch, name);
    return &record->params[param];
}

const int *ints_of(const fake_bytes *table) {
    return (const int *)(table->pointee ? table->pointee : table->data);
}

void expect_tagged(size_t count) {
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, count);
    size_t wrong = 0;
    for (size_t launch = 0; launch < count; launch++) {
        const int tag = *(const int *)fake->launches[launch].params[0].data;
        const fake_bytes *const a = table_of(launch, "a", 2);
        /* A bounded table in shared memory has its size after its address. */
        const bool is_counted = fake->launches[launch].param_count == 6;
        const fake_bytes *const b = table_of(launch, "b", 3 + is_counted);
        /* A buffer or a bound does not show the length, so launch_tagged() passes it for `out`. */
        const size_t given = *(const size_t *)fake->launches[launch].params[1].data;
        const size_t length = given > 0 ? given : a->pointee ? 1 : a->size / sizeof(int);
        if (!a->pointee && a->size < length * sizeof(int))
            ck_abort_msg("launch %zu has only %zu bytes for a", launch, a->size);
        for (int i = 0; i < (int)length; i++)
            wrong += ints_of(a)[i] != tag + i || ints_of(b)[i] != -tag - i;
    }
    ck_assert_uint_eq(wrong, 0);
}

void expect_ints(const fake_bytes *table, const int *expected, size_t size) {
    ck_assert_uint_eq(table->size, size);
    ck_assert_int_eq(memcmp(table->data, expected, size), 0);
}
