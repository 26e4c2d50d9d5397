#include "support.h"

/* As nvcc -rdc=true -ptx writes it, for:
 *   extern __constant__ int pad[2];
 *   namespace geo { extern __constant__ int w[]; }
 *   __constant__ int g[2] = {1, 2};
 *   __global__ void pick(int *o, int i) { *o = geo::w[i] + g[0] + g[1] + pad[1]; } */
const char nvcc_style_ptx[] = "// A comment comes first.\n"
                              ".version 8.0\n"
                              ".target sm_75\n"
                              ".address_size 64\n"
                              ".visible .const .align 4 .b8 g[8] = {1, 0, 0, 0, 2};\n"
                              ".extern .const .align 4 .b8 _ZN3geo1wE[];\n"
                              ".extern .const .align 4 .b8 pad[8];\n"
                              ".visible .entry _Z4pickPii(\n"
                              ".param .u64 _Z4pickPii_param_0,\n"
                              ".param .u32 _Z4pickPii_param_1\n"
                              ")\n"
                              "{\n"
                              ".reg .b32 %r<9>;\n"
                              ".reg .b64 %rd<6>;\n"
                              "ld.param.u64 %rd1, [_Z4pickPii_param_0];\n"
                              "ld.param.u32 %r1, [_Z4pickPii_param_1];\n"
                              "cvta.to.global.u64 %rd2, %rd1;\n"
                              "mul.wide.s32 %rd3, %r1, 4;\n"
                              "mov.u64 %rd4, _ZN3geo1wE;\n"
                              "add.s64 %rd5, %rd4, %rd3;\n"
                              "ld.const.u32 %r2, [%rd5];\n"
                              "ld.const.u32 %r3, [g];\n"
                              "add.s32 %r4, %r3, %r2;\n"
                              "ld.const.u32 %r5, [g+4];\n"
                              "add.s32 %r6, %r4, %r5;\n"
                              "ld.const.u32 %r7, [pad+4];\n"
                              "add.s32 %r8, %r6, %r7;\n"
                              "st.global.u32 [%rd2], %r8;\n"
                              "ret;\n"
                              "}\n";
