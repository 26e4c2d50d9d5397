/* Programs and tables that can have any size. */
#include "base/base.h"
#include "driver.h"

static cj_arena arena;

static cj_kernel *kernel_of(cj_text *text) {
    const char *source = NULL;
    OK(cj_text_finish(text, &source));
    return make_kernel(source, CJ_HOME_AUTO);
}

static void launch_often(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    for (int i = 0; i < 10; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = bindings,
                                       .const_count = count)));
    OK(cj_program_set(program, bindings, count));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL))));
    OK(cj_sync(engine, NULL));
}

static void with_functions(size_t count) {
    cj_text text = {.arena = &arena};
    for (size_t i = 0; i < count; i++)
        cj_text_printf(&text, "__device__ int f%zu(int x) { return x * x + %zu; }\n", i, i);
    cj_text_add(&text, "extern __constant__ int w[]; __global__ void k(int *o) { *o = f0(w[0]); }");
    launch_often(kernel_of(&text), BINDINGS(CJ_VALUE("w", 1)));
}

static void with_nested_includes(size_t depth) {
    cj_file *const headers = cj_arena_alloc(&arena, depth, sizeof *headers);
    cj_kernel *kernel = NULL;
    for (size_t i = 0; i < depth; i++)
        headers[i] = (cj_file){
            .name = cj_format(&arena, "%zu.h", i),
            .text = i + 1 < depth
                        ? cj_format(&arena, "#include \"%zu.h\"\n", i + 1)
                        : "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[0]; }"};
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "#include \"0.h\"", .headers = headers, .header_count = depth)));
    OK(cj_program_kernel(program, "k", &kernel));
    launch_often(kernel, BINDINGS(CJ_VALUE("w", 1)));
}

/* They are bound in reverse, and the kernel takes each one's length. */
static void with_constants(size_t count) {
    static const int one = 1;
    cj_binding *const bindings = cj_arena_alloc(&arena, count, sizeof *bindings);
    cj_text text = {.arena = &arena};
    for (size_t i = 0; i < count; i++) {
        cj_text_printf(&text, "extern __constant__ int c%zu[];\n", i);
        bindings[count - 1 - i] = CJ_ARRAY(cj_format(&arena, "c%zu", i), &one, 1);
    }
    cj_text_add(&text, "__global__ void k(int *o) {\n  int sum = 0;\n");
    for (size_t i = 0; i < count; i++)
        cj_text_printf(&text, "  sum += c%zu[CJ_LEN(c%zu) - 1];\n", i, i);
    cj_text_add(&text, "  *o = sum;\n}");
    launch_often(kernel_of(&text), bindings, count);
}

static const char rows_source[] = "extern __constant__ int w[];\n"
                                  "__global__ void k(int *o) { *o = *CJ_ROW(w, threadIdx.x); }";
static const char table_source[] = "extern __constant__ char w[];\n"
                                   "__global__ void k(int *o) { *o = w[threadIdx.x]; }";

static void with_rows(size_t count) {
    uint32_t *const offsets = cj_arena_alloc(&arena, count + 1, sizeof *offsets);
    const int *const data = cj_arena_alloc(&arena, 2 * count, sizeof *data);
    for (size_t i = 0; i <= count; i++)
        offsets[i] = 2 * i;
    launch_often(make_kernel(rows_source, CJ_HOME_AUTO),
                 BINDINGS(CJ_RAGGED_FLAT("w", data, offsets, count)));
}

static void with_bytes(size_t count) {
    launch_often(make_kernel(table_source, CJ_HOME_AUTO),
                 BINDINGS(CJ_BYTES("w", cj_arena_alloc(&arena, count, 1), count)));
}

const input inputs[INPUTS] = {{"functions in the source", with_functions, 100},
                              {"nested includes", with_nested_includes, 25},
                              {"constants", with_constants, 40},
                              {"rows", with_rows, 50000},
                              {"bytes in a table", with_bytes, 1 << 20}};

void forget_input(void) {
    cj_program_destroy(program);
    program = NULL;
    cj_arena_free(&arena);
}
