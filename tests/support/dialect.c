/* Device code that nvcc takes, and that NVRTC does not take by itself. */
#include "support.h"

#define K(expression) "__global__ void k(int *o) { *o = " expression "; }"

const dialect_case dialect_cases[DIALECT_CASES] = {
    {"constexpr int twice(int x) { return 2 * x; }\n"
     "template <class F> __device__ int call(F f) { return f(2); }\n"
     "__host__ inline int unused() { return 1; }\n"
     "__global__ void k(int *o) { register int r = twice(3); *o = r + call([](auto x) { return x; "
     "}); }",
     8},
    {"#include <stdlib.h>\ntypedef unsigned long long uint64_t;\n" K(
         "(INFINITY > 1e38f) + (M_PI > 3.14) + (INT_MAX == 0x7fffffff) + sizeof(int64_t) + "
         "sizeof(uint) + sizeof(uint64_t) + sizeof(sqrt(16)) + sizeof(pow(2.0f, 3.0)) + "
         "(__int128)1"),
     40},
    {"#include <stdint.h>\ntypedef unsigned long uint64_t;\n" K("sizeof(uint64_t)"), 8},
    {"#include <cuda.h>\n#include <iostream>\n" K(
         "sizeof(CUtensorMap) + sizeof(CUdeviceptr) + CU_TENSOR_MAP_DATA_TYPE_FLOAT32"),
     143},
    {"__device__ int f(cudaTextureObject_t t) { return t; }\n" K("f(4)"), 4},
    /* What compiles without that help keeps its meaning. */
    {"#include <cuda.h>\n#ifndef M_PI\n#define M_PI 3\n#endif\ntypedef char CUdeviceptr, "
     "ssize_t;\n" K("M_PI * 10 + sizeof(CUdeviceptr) + sizeof(ssize_t)"),
     32},
    /* These take seconds each. */
    {"#include <thrust/complex.h>\n" K(
         "(thrust::complex<float>(1, 2) * thrust::complex<float>(3, "
         "4)).imag() + thrust::abs(thrust::complex<float>(3, 4)) + .5"),
     15},
    {"#include <thrust/extrema.h>\n" K("std::numeric_limits<float>::digits + thrust::max(1, 2)"),
     26},
};
