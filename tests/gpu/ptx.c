/* PTX as people write it. */
#include "gpu.h"

#define HEADER ".version 8.0\n.target sm_70\n.address_size 64\n.file 1 \"a.cu\"\n"
#define START                                                                               \
    "{ .reg .b32 r, i, t; .reg .b64 a, b, o; .reg .f32 f; .reg .pred p; mov.u32 t, %tid.x;" \
    " ld.param.u64 o, [out];\n"
#define KERNEL ".visible .entry k(.param .u64 out)"
#define END "\nst.u32 [o], r; ret; }"

/* Each is launched with w = {10, 20, 30}, and then with one more element. */
static const struct {
    const char *text;
    int first, second;
} cases[] = {
    {".global .u32 x, y;" KERNEL START "atom.global.add.u32 r, [y], 5;" END, 0, 5},
    {".global .u32 e<3>;" KERNEL START "atom.global.add.u32 r, [e2], 5;" END, 0, 5},
    {KERNEL START ".global .u32 own = 2; atom.global.add.u32 r, [own], 5;" END, 2, 7},
    {".global .u32 n[] = {2, 3, 5};" KERNEL START "atom.global.add.u32 r, [n+8], 5;" END, 5, 10},
    {".global .f32 x = 0d4008000000000000;" KERNEL START
     "atom.global.add.f32 f, [x], 1.0; cvt.rzi.u32.f32 r, f;" END,
     3, 4},
    {".global .f32 x[2][2] = {{0., 0.}, {1.5e1 + 2. * 3.}};" KERNEL START
     "atom.global.add.f32 f, [x+8], 1.0; cvt.rzi.u32.f32 r, f;" END,
     21, 22},
    {".const .u32 lo = 3, hi = 9;" KERNEL START "mov.u64 a, w; mov.u64 b, hi; setp.eq.u32 p, t, 0; "
     "selp.b64 a, b, a, p; ld.const.u32 r, [a];" END,
     9, 9},
    {KERNEL START ".const .u32 own[] = {5, 6}; mov.u64 a, w; mov.u64 b, own; setp.eq.u32 p, t, 0;"
                  "selp.b64 a, b, a, p; ld.const.u32 r, [a+4];" END,
     6, 6},
    {KERNEL START ".loc 1 2 3 ld.const.u32 r, [w+4];" END, 20, 20},
    {KERNEL START ".loc 1 2 3\n.loc_intermediate 1 2 3\nld.const.u32 r, [w+4];" END, 20, 20},
    {KERNEL START "ld.const.u32 r, w[2]; ld.const.u32 i, w[t+1]; add.u32 r, r, i;" END, 50, 50},
    {KERNEL START "ld.weak.const.u32 r, [w]; ld.const.cv.u32 i, [w+4]; ld.const.lu.u32 t, [w+8];"
                  "mad.lo.u32 r, r, i, t;" END,
     230, 230},
    {KERNEL " .pragma \"nounroll\"; .maxntid 32 " START "ld.const.u32 r, [w];" END, 10, 10},
};

START_TEST(ptx_gives_what_the_driver_would) {
    char text[1024];
    const int w[] = {10, 20, 30, 40};
    snprintf(text, sizeof text, HEADER ".extern .const .u32 w[];\n%s", cases[_i].text);
    for (size_t i = 0; i < COUNT(all_homes); i++) {
        if (all_homes[i] == CJ_HOME_PARAMS && strstr(text, "selp"))
            continue;
        cj_kernel *const kernel = make_kernel(text, all_homes[i]);
        EXPECT_INTS(kernel, (cases[_i].first), BINDINGS(CJ_ARRAY("w", w, 3)));
        EXPECT_INTS(kernel, (cases[_i].second), BINDINGS(CJ_ARRAY("w", w, 4)));
    }
}
END_TEST

START_TEST(a_shuffle_from_before_volta_runs_with_or_without_a_linker) {
    if (_i == 1)
        setenv("CONSTJIT_LIBNVJITLINK", "/nonexistent", 1);
    cj_kernel *const kernel =
        make_kernel(".version 6.0\n.target sm_60\n.address_size 64\n.const .u32 w;\n" KERNEL START
                    "ld.const.u32 r, [w]; shfl.idx.b32 r, r, 0, 31;" END,
                    CJ_HOME_AUTO);
    EXPECT_INTS(kernel, (7), BINDINGS(CJ_VALUE("w", 7)));
}
END_TEST

const test_entry ptx_tests[] = {
    {&ptx_gives_what_the_driver_would, COUNT(cases)},
    {&a_shuffle_from_before_volta_runs_with_or_without_a_linker, 2},
    {0},
};
