// Stand-ins for the standard headers, which NVRTC lacks. A line that starts with "//:" begins a
// header and lists its names. The toolkit's libcu++ defines some of the same names, so the types
// here are the ones that it picks, and macros may be defined again.
// clang-format off

//: cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h
// NVRTC has the device side of these built in. With nvcc they also bring in:
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

//: cuda.h
// The rest of it is for the host.
#include <stdint.h>
#include <stdlib.h>

//: stddef.h cstddef
#pragma once
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
namespace std { using ::size_t; using ::ptrdiff_t; typedef decltype(nullptr) nullptr_t; }

//: stdbool.h cstdbool stdalign.h iso646.h
// These words are part of C++.

//: stdint.h cstdint inttypes.h cinttypes
#pragma once
#include <stddef.h>
#pragma nv_diag_suppress 47
#define CJ_INTEGER_(name, type) \
    typedef signed type name##_t; typedef unsigned type u##name##_t; \
    namespace std { using ::name##_t; using ::u##name##_t; }
#define CJ_WIDTH_(bits, type) \
    CJ_INTEGER_(int##bits, type) CJ_INTEGER_(int_least##bits, type) CJ_INTEGER_(int_fast##bits, type)
CJ_WIDTH_(8, char) CJ_WIDTH_(16, short) CJ_WIDTH_(32, int) CJ_WIDTH_(64, long long)
CJ_INTEGER_(intptr, long long) CJ_INTEGER_(intmax, long long)
#undef CJ_WIDTH_
#undef CJ_INTEGER_
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX
#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##LL
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"

//: limits.h climits
#pragma once
#pragma nv_diag_suppress 47
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ('\xff' < 0 ? SCHAR_MIN : 0)
#define CHAR_MAX ('\xff' < 0 ? SCHAR_MAX : UCHAR_MAX)
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

//: float.h cfloat
#pragma once
#pragma nv_diag_suppress 47
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_EPSILON 0x1p-23F
#define FLT_MIN 0x1p-126F
#define FLT_TRUE_MIN 0x1p-149F
#define FLT_MAX 0x1.fffffep127F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_TRUE_MIN 0x1p-1074
#define DBL_MAX 0x1.fffffffffffffp1023

//: math.h cmath
#pragma once
#include <stddef.h>
#pragma nv_diag_suppress 47
#define INFINITY __builtin_bit_cast(float, 0x7f800000U)
#define NAN __builtin_bit_cast(float, 0x7fc00000U)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
namespace std {
#define CJ_USE_(name) using ::name; using ::name##f;
CJ_USE_(acos) CJ_USE_(acosh) CJ_USE_(asin) CJ_USE_(asinh) CJ_USE_(atan) CJ_USE_(atan2)
CJ_USE_(atanh) CJ_USE_(cbrt) CJ_USE_(ceil) CJ_USE_(copysign) CJ_USE_(cos) CJ_USE_(cosh) CJ_USE_(erf)
CJ_USE_(erfc) CJ_USE_(exp) CJ_USE_(exp2) CJ_USE_(expm1) CJ_USE_(fabs) CJ_USE_(fdim) CJ_USE_(floor)
CJ_USE_(fma) CJ_USE_(fmax) CJ_USE_(fmin) CJ_USE_(fmod) CJ_USE_(frexp) CJ_USE_(hypot) CJ_USE_(ilogb)
CJ_USE_(ldexp) CJ_USE_(lgamma) CJ_USE_(llrint) CJ_USE_(llround) CJ_USE_(log) CJ_USE_(log10)
CJ_USE_(log1p) CJ_USE_(log2) CJ_USE_(logb) CJ_USE_(lrint) CJ_USE_(lround) CJ_USE_(modf)
CJ_USE_(nearbyint) CJ_USE_(nextafter) CJ_USE_(pow) CJ_USE_(remainder) CJ_USE_(remquo) CJ_USE_(rint)
CJ_USE_(round) CJ_USE_(scalbn) CJ_USE_(sin) CJ_USE_(sinh) CJ_USE_(sqrt) CJ_USE_(tan) CJ_USE_(tanh)
CJ_USE_(tgamma) CJ_USE_(trunc)
#undef CJ_USE_
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
}

//: stdio.h cstdio
#pragma once
#include <stddef.h>
namespace std { using ::printf; }

//: stdlib.h cstdlib
#pragma once
#include <stddef.h>
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
namespace std { using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free; }

//: string.h cstring memory.h
#pragma once
#include <stddef.h>
namespace std { using ::memcpy; using ::memset; }

//: assert.h cassert initializer_list new
// NVRTC has these built in.

//: cub/cub.cuh
// The real one also has the device-wide algorithms, which are host code.
// Some versions warn of their own use of what they deprecate.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>
#pragma nv_diagnostic pop

//: algorithm
#pragma once
#include <stddef.h>
namespace std {
template <class cj_t> __device__ constexpr void swap(cj_t &cj_a, cj_t &cj_b) {
    cj_t cj_held = static_cast<cj_t &&>(cj_a);
    cj_a = static_cast<cj_t &&>(cj_b);
    cj_b = static_cast<cj_t &&>(cj_held);
}
template <class cj_t> __device__ constexpr const cj_t &min(const cj_t &cj_a, const cj_t &cj_b) {
    return cj_b < cj_a ? cj_b : cj_a;
}
template <class cj_t> __device__ constexpr const cj_t &max(const cj_t &cj_a, const cj_t &cj_b) {
    return cj_a < cj_b ? cj_b : cj_a;
}
template <class cj_t>
__device__ constexpr const cj_t &clamp(const cj_t &cj_v, const cj_t &cj_low, const cj_t &cj_high) {
    return cj_v < cj_low ? cj_low : cj_high < cj_v ? cj_high : cj_v;
}
}

//: array
#include <cuda/std/array>
namespace std { using namespace ::cuda::std; }

//: complex
#pragma once
#include <cuda/std/complex>
// One by one, since <cmath> has functions of the same names that would hide a whole namespace.
namespace std {
using ::cuda::std::complex; using ::cuda::std::polar;
#define CJ_USE_(name) template <class cj_t, class... cj_more> \
    __device__ auto name(const complex<cj_t> &cj_z, const cj_more &...cj_rest) { \
        return ::cuda::std::name(cj_z, cj_rest...); }
CJ_USE_(abs) CJ_USE_(arg) CJ_USE_(conj) CJ_USE_(cos) CJ_USE_(cosh) CJ_USE_(exp) CJ_USE_(imag)
CJ_USE_(log) CJ_USE_(log10) CJ_USE_(norm) CJ_USE_(pow) CJ_USE_(real) CJ_USE_(sin) CJ_USE_(sinh)
CJ_USE_(sqrt) CJ_USE_(tan) CJ_USE_(tanh)
#undef CJ_USE_
}

//: functional
#include <cuda/std/functional>
namespace std { using namespace ::cuda::std; }

//: limits
#include <cuda/std/limits>
namespace std { using namespace ::cuda::std; }

//: tuple
#include <cuda/std/tuple>
namespace std { using namespace ::cuda::std; }

//: type_traits
#include <cuda/std/type_traits>
namespace std { using namespace ::cuda::std; }

//: utility
#include <cuda/std/utility>
namespace std { using namespace ::cuda::std; }
