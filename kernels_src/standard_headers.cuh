// Stand-ins for the standard headers, which NVRTC lacks. A line that starts with "//:" begins a
// header and lists its names. Sizes, signs and values are those of glibc on a 64-bit processor.
// The toolkit's libcu++ defines some of the same names, so int64_t is long long as it is there, and
// macros may be defined again.
// The library reads an #include of libcu++ or CUB that is not indented as one that always happens.
// CJ_AS_NVCC_ is defined for a source that compiles only as nvcc would read it. Whatever could
// change the meaning of any other source must depend on it. Names may have a mark:
//   *name  is for the library alone, which includes it as "constjit name"
//   +name  exists only with CJ_AS_NVCC_. It comes after the program's own headers, and the
//          toolkit's headers find it too
//   ~name  likewise, but only for a source that names <thrust/complex.h>, which needs it. It hides
//          a file of the same name in CUDA 12.4's libcu++
// clang-format off

//: *implicit
// What nvcc reads before every source. That has no <stdint.h>, so uint32_t is the source's to define.
#pragma once
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "constjit min-max"
// The library defines this for a source that names std, as these are slow to read.
#if defined CJ_NAMES_STD_ && __has_include(<cuda/std/utility>)
#  include "constjit limits"
#  include "constjit type_traits"
#  include "constjit utility"
#endif
#pragma nv_diag_suppress 47
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#define CLOCKS_PER_SEC 1000000L
// C++17 dropped it, but nvcc only warns.
#define register
// To nvcc this is the same as no mark. NVRTC refuses it, even on a function that is never called.
#undef __host__
#define __host__
typedef signed char int8_t; typedef short int16_t; typedef int int32_t;
// The library defines this for a source that itself declares int64_t or uint64_t as glibc does.
#ifdef CJ_LONG_INT64_
typedef long int64_t;
#else
typedef long long int64_t;
#endif
typedef unsigned char u_char, u_int8_t, __uint8_t; typedef unsigned short u_short, u_int16_t, __uint16_t;
typedef unsigned u_int, u_int32_t, __uint32_t; typedef unsigned long u_long, u_int64_t, __uint64_t;
typedef signed char __int8_t; typedef short __int16_t; typedef int __int32_t;
typedef long __int64_t, ssize_t, off_t;
typedef long long time_t; // as in libcu++
typedef decltype(nullptr) nullptr_t;
typedef struct _IO_FILE FILE;
// The host compiler's own. Not __GNUC__ or __NVCC__, which would mislead the toolkit's headers.
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __CHAR_BIT__ 8
#define __INT_MAX__ 2147483647
#define __LONG_MAX__ 9223372036854775807L
#define __LONG_LONG_MAX__ 9223372036854775807LL
#define __FLT_EPSILON__ 0x1p-23F
#define __FLT_MIN__ 0x1p-126F
#define __FLT_MAX__ 0x1.fffffep127F
#define __DBL_EPSILON__ 0x1p-52
#define __DBL_MIN__ 0x1p-1022
#define __DBL_MAX__ 0x1.fffffffffffffp1023

//: cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h
// NVRTC has the device side of these built in. With nvcc they also bring in:
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif

//: cuda.h
#pragma once
#include <stdint.h>
#include <stdlib.h>
#pragma nv_diag_suppress 47
// The dot leads past this stand-in, to the toolkit's.
#if defined CJ_AS_NVCC_ && __has_include(<./cuda.h>)
#include <./cuda.h>
#endif
#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#define CU_TENSOR_MAP_NUM_QWORDS 16

//: stddef.h cstddef ~cstddef
#pragma once
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
namespace std { using ::size_t; using ::ptrdiff_t; typedef decltype(nullptr) nullptr_t; }

//: stdbool.h cstdbool
#define __bool_true_false_are_defined 1

//: stdalign.h
#define __alignas_is_defined 1
#define __alignof_is_defined 1

//: iso646.h
// Its words are part of C++.

//: stdint.h cstdint ~cstdint
#pragma once
#include <stddef.h>
#pragma nv_diag_suppress 47
#define CJ_INTEGER_(name, type) \
    typedef signed type name##_t; typedef unsigned type u##name##_t; \
    namespace std { using ::name##_t; using ::u##name##_t; }
#define CJ_WIDTH_(bits, type) CJ_INTEGER_(int##bits, type) CJ_INTEGER_(int_least##bits, type)
CJ_WIDTH_(8, char) CJ_WIDTH_(16, short) CJ_WIDTH_(32, int)
#if defined CJ_AS_NVCC_ && defined CJ_LONG_INT64_
CJ_WIDTH_(64, long)
#else
CJ_WIDTH_(64, long long)
#endif
CJ_INTEGER_(int_fast8, char) CJ_INTEGER_(int_fast64, long long)
CJ_INTEGER_(intptr, long long) CJ_INTEGER_(intmax, long long)
#undef CJ_WIDTH_
#undef CJ_INTEGER_
// libcu++ makes these four narrower than the host does. In a namespace, they let it declare its own.
namespace cj_fast {
typedef long long int_fast16_t, int_fast32_t;
typedef unsigned long long uint_fast16_t, uint_fast32_t;
}
using namespace cj_fast;
namespace std {
using cj_fast::int_fast16_t; using cj_fast::int_fast32_t;
using cj_fast::uint_fast16_t; using cj_fast::uint_fast32_t;
}
// The library defines this for a source that names them and may read libcu++. That is then read
// first, which takes time, so that its types can be hidden and its limits replaced for good.
#if defined CJ_FAST_BESIDE_TOOLKIT_ && __has_include(<cuda/std/cstdint>)
#  include <cuda/std/cstdint>
#  define int_fast16_t int_fast64_t
#  define int_fast32_t int_fast64_t
#  define uint_fast16_t uint_fast64_t
#  define uint_fast32_t uint_fast64_t
#endif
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
#define INT8_WIDTH 8
#define UINT8_WIDTH 8
#define INT16_WIDTH 16
#define UINT16_WIDTH 16
#define INT32_WIDTH 32
#define UINT32_WIDTH 32
#define INT64_WIDTH 64
#define UINT64_WIDTH 64
#define INT_LEAST8_MIN INT8_MIN
#define INT_LEAST8_MAX INT8_MAX
#define UINT_LEAST8_MAX UINT8_MAX
#define INT_LEAST8_WIDTH 8
#define UINT_LEAST8_WIDTH 8
#define INT_LEAST16_MIN INT16_MIN
#define INT_LEAST16_MAX INT16_MAX
#define UINT_LEAST16_MAX UINT16_MAX
#define INT_LEAST16_WIDTH 16
#define UINT_LEAST16_WIDTH 16
#define INT_LEAST32_MIN INT32_MIN
#define INT_LEAST32_MAX INT32_MAX
#define UINT_LEAST32_MAX UINT32_MAX
#define INT_LEAST32_WIDTH 32
#define UINT_LEAST32_WIDTH 32
#define INT_LEAST64_MIN INT64_MIN
#define INT_LEAST64_MAX INT64_MAX
#define UINT_LEAST64_MAX UINT64_MAX
#define INT_LEAST64_WIDTH 64
#define UINT_LEAST64_WIDTH 64
#define INT_FAST8_MIN INT8_MIN
#define INT_FAST8_MAX INT8_MAX
#define UINT_FAST8_MAX UINT8_MAX
#define INT_FAST8_WIDTH 8
#define UINT_FAST8_WIDTH 8
#define INT_FAST16_MIN INT64_MIN
#define INT_FAST16_MAX INT64_MAX
#define UINT_FAST16_MAX UINT64_MAX
#define INT_FAST16_WIDTH 64
#define UINT_FAST16_WIDTH 64
#define INT_FAST32_MIN INT64_MIN
#define INT_FAST32_MAX INT64_MAX
#define UINT_FAST32_MAX UINT64_MAX
#define INT_FAST32_WIDTH 64
#define UINT_FAST32_WIDTH 64
#define INT_FAST64_MIN INT64_MIN
#define INT_FAST64_MAX INT64_MAX
#define UINT_FAST64_MAX UINT64_MAX
#define INT_FAST64_WIDTH 64
#define UINT_FAST64_WIDTH 64
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTPTR_WIDTH 64
#define UINTPTR_WIDTH 64
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define INTMAX_WIDTH 64
#define UINTMAX_WIDTH 64
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define PTRDIFF_WIDTH 64
#define SIZE_MAX UINT64_MAX
#define SIZE_WIDTH 64
#define SIG_ATOMIC_MIN INT32_MIN
#define SIG_ATOMIC_MAX INT32_MAX
#define SIG_ATOMIC_WIDTH 32
#if L'\0' - 1 > 0
#define WCHAR_MIN 0U
#define WCHAR_MAX UINT32_MAX
#else
#define WCHAR_MIN INT32_MIN
#define WCHAR_MAX INT32_MAX
#endif
#define WCHAR_WIDTH 32
#define WINT_MIN 0U
#define WINT_MAX UINT32_MAX
#define WINT_WIDTH 32
#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##LL
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
#define INTMAX_C(n) n##LL
#define UINTMAX_C(n) n##ULL
// These six belong to <inttypes.h>, but sources rely on finding them here.
#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"

//: inttypes.h cinttypes
#pragma once
#include <stdint.h>
#define PRId8 "d"
#define PRIi8 "i"
#define PRIo8 "o"
#define PRIu8 "u"
#define PRIx8 "x"
#define PRIX8 "X"
#define PRId16 "d"
#define PRIi16 "i"
#define PRIo16 "o"
#define PRIu16 "u"
#define PRIx16 "x"
#define PRIX16 "X"
#define PRIi32 "i"
#define PRIo32 "o"
#define PRIX32 "X"
#define PRIi64 "lli"
#define PRIo64 "llo"
#define PRIX64 "llX"
#define PRIdLEAST8 "d"
#define PRIiLEAST8 "i"
#define PRIoLEAST8 "o"
#define PRIuLEAST8 "u"
#define PRIxLEAST8 "x"
#define PRIXLEAST8 "X"
#define PRIdLEAST16 "d"
#define PRIiLEAST16 "i"
#define PRIoLEAST16 "o"
#define PRIuLEAST16 "u"
#define PRIxLEAST16 "x"
#define PRIXLEAST16 "X"
#define PRIdLEAST32 "d"
#define PRIiLEAST32 "i"
#define PRIoLEAST32 "o"
#define PRIuLEAST32 "u"
#define PRIxLEAST32 "x"
#define PRIXLEAST32 "X"
#define PRIdLEAST64 "lld"
#define PRIiLEAST64 "lli"
#define PRIoLEAST64 "llo"
#define PRIuLEAST64 "llu"
#define PRIxLEAST64 "llx"
#define PRIXLEAST64 "llX"
#define PRIdFAST8 "d"
#define PRIiFAST8 "i"
#define PRIoFAST8 "o"
#define PRIuFAST8 "u"
#define PRIxFAST8 "x"
#define PRIXFAST8 "X"
#define PRIdFAST16 "lld"
#define PRIiFAST16 "lli"
#define PRIoFAST16 "llo"
#define PRIuFAST16 "llu"
#define PRIxFAST16 "llx"
#define PRIXFAST16 "llX"
#define PRIdFAST32 "lld"
#define PRIiFAST32 "lli"
#define PRIoFAST32 "llo"
#define PRIuFAST32 "llu"
#define PRIxFAST32 "llx"
#define PRIXFAST32 "llX"
#define PRIdFAST64 "lld"
#define PRIiFAST64 "lli"
#define PRIoFAST64 "llo"
#define PRIuFAST64 "llu"
#define PRIxFAST64 "llx"
#define PRIXFAST64 "llX"
#define PRIdPTR "lld"
#define PRIiPTR "lli"
#define PRIoPTR "llo"
#define PRIuPTR "llu"
#define PRIxPTR "llx"
#define PRIXPTR "llX"
#define PRIdMAX "lld"
#define PRIiMAX "lli"
#define PRIoMAX "llo"
#define PRIuMAX "llu"
#define PRIxMAX "llx"
#define PRIXMAX "llX"
// The device has no scanf, so these only answer #ifdef.
#define SCNd8 "hhd"
#define SCNi8 "hhi"
#define SCNo8 "hho"
#define SCNu8 "hhu"
#define SCNx8 "hhx"
#define SCNd16 "hd"
#define SCNi16 "hi"
#define SCNo16 "ho"
#define SCNu16 "hu"
#define SCNx16 "hx"
#define SCNd32 "d"
#define SCNi32 "i"
#define SCNo32 "o"
#define SCNu32 "u"
#define SCNx32 "x"
#define SCNd64 "lld"
#define SCNi64 "lli"
#define SCNo64 "llo"
#define SCNu64 "llu"
#define SCNx64 "llx"
#define SCNdLEAST8 "hhd"
#define SCNiLEAST8 "hhi"
#define SCNoLEAST8 "hho"
#define SCNuLEAST8 "hhu"
#define SCNxLEAST8 "hhx"
#define SCNdLEAST16 "hd"
#define SCNiLEAST16 "hi"
#define SCNoLEAST16 "ho"
#define SCNuLEAST16 "hu"
#define SCNxLEAST16 "hx"
#define SCNdLEAST32 "d"
#define SCNiLEAST32 "i"
#define SCNoLEAST32 "o"
#define SCNuLEAST32 "u"
#define SCNxLEAST32 "x"
#define SCNdLEAST64 "lld"
#define SCNiLEAST64 "lli"
#define SCNoLEAST64 "llo"
#define SCNuLEAST64 "llu"
#define SCNxLEAST64 "llx"
#define SCNdFAST8 "hhd"
#define SCNiFAST8 "hhi"
#define SCNoFAST8 "hho"
#define SCNuFAST8 "hhu"
#define SCNxFAST8 "hhx"
#define SCNdFAST16 "lld"
#define SCNiFAST16 "lli"
#define SCNoFAST16 "llo"
#define SCNuFAST16 "llu"
#define SCNxFAST16 "llx"
#define SCNdFAST32 "lld"
#define SCNiFAST32 "lli"
#define SCNoFAST32 "llo"
#define SCNuFAST32 "llu"
#define SCNxFAST32 "llx"
#define SCNdFAST64 "lld"
#define SCNiFAST64 "lli"
#define SCNoFAST64 "llo"
#define SCNuFAST64 "llu"
#define SCNxFAST64 "llx"
#define SCNdPTR "lld"
#define SCNiPTR "lli"
#define SCNoPTR "llo"
#define SCNuPTR "llu"
#define SCNxPTR "llx"
#define SCNdMAX "lld"
#define SCNiMAX "lli"
#define SCNoMAX "llo"
#define SCNuMAX "llu"
#define SCNxMAX "llx"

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
#define LONG_LONG_MIN LLONG_MIN
#define LONG_LONG_MAX LLONG_MAX
#define ULONG_LONG_MAX ULLONG_MAX
#define SSIZE_MAX LONG_MAX
#define MB_LEN_MAX 16
#define BOOL_MAX 1
#define BOOL_WIDTH 1
#define CHAR_WIDTH 8
#define SCHAR_WIDTH 8
#define UCHAR_WIDTH 8
#define SHRT_WIDTH 16
#define USHRT_WIDTH 16
#define INT_WIDTH 32
#define UINT_WIDTH 32
#define LONG_WIDTH 64
#define ULONG_WIDTH 64
#define LLONG_WIDTH 64
#define ULLONG_WIDTH 64
#define WORD_BIT 32
#define LONG_BIT 64
#define __WORDSIZE 64

//: float.h cfloat ~cfloat
#pragma once
#pragma nv_diag_suppress 47
#include "constjit host-float"
#define FLT_RADIX 2
#define FLT_ROUNDS 1
#define FLT_EVAL_METHOD 0
#define FLT_HAS_SUBNORM 1
#define FLT_DECIMAL_DIG 9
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
#define DBL_HAS_SUBNORM 1
#define DBL_DECIMAL_DIG 17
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

//: math.h cmath ~cmath
#pragma once
#include <stddef.h>
#pragma nv_diag_suppress 47
#define INFINITY __builtin_bit_cast(float, 0x7f800000U)
#define NAN __builtin_bit_cast(float, 0x7fc00000U)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALL ((long double)INFINITY)
#define MAXFLOAT 0x1.fffffep127F
#include "constjit host-math"
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling (MATH_ERRNO | MATH_ERREXCEPT)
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
#define M_Ef 2.71828182845904523536F
#define M_LOG2Ef 1.44269504088896340736F
#define M_LOG10Ef 0.43429448190325182765F
#define M_LN2f 0.69314718055994530942F
#define M_LN10f 2.30258509299404568402F
#define M_PIf 3.14159265358979323846F
#define M_PI_2f 1.57079632679489661923F
#define M_PI_4f 0.78539816339744830962F
#define M_1_PIf 0.31830988618379067154F
#define M_2_PIf 0.63661977236758134308F
#define M_2_SQRTPIf 1.12837916709551257390F
#define M_SQRT2f 1.41421356237309504880F
#define M_SQRT1_2f 0.70710678118654752440F
#define M_El 2.718281828459045235360287471352662498L
#define M_LOG2El 1.442695040888963407359924681001892137L
#define M_LOG10El 0.434294481903251827651128918916605082L
#define M_LN2l 0.693147180559945309417232121458176568L
#define M_LN10l 2.302585092994045684017991454684364208L
#define M_PIl 3.141592653589793238462643383279502884L
#define M_PI_2l 1.570796326794896619231321691639751442L
#define M_PI_4l 0.785398163397448309615660845819875721L
#define M_1_PIl 0.318309886183790671537767526745028724L
#define M_2_PIl 0.636619772367581343075535053490057448L
#define M_2_SQRTPIl 1.128379167095512573896158903121545172L
#define M_SQRT2l 1.414213562373095048801688724209698079L
#define M_SQRT1_2l 0.707106781186547524400844362104849039L
#ifdef CJ_AS_NVCC_
// Integers, and numbers of two types, are taken as double.
template <class cj_t> struct cj_promoted {};
template <> struct cj_promoted<float> { typedef double cj_real; };
template <> struct cj_promoted<double> { typedef double cj_real; };
#define CJ_INTEGER_(type) template <> struct cj_promoted<type> { typedef double cj_real, cj_whole; };
#define CJ_SIGNS_(type) CJ_INTEGER_(signed type) CJ_INTEGER_(unsigned type)
CJ_INTEGER_(bool) CJ_INTEGER_(char) CJ_SIGNS_(char) CJ_SIGNS_(short) CJ_SIGNS_(int) CJ_SIGNS_(long)
CJ_SIGNS_(long long)
#undef CJ_SIGNS_
#undef CJ_INTEGER_
// The empty pack makes them yield to libcu++'s, where a using-directive brings in both.
#define CJ_LAST_ class... cj_none, class = char[sizeof...(cj_none) ? -1 : 1]
#define CJ_ONE_(name) template <class cj_t, class = typename cj_promoted<cj_t>::cj_whole, CJ_LAST_> \
    __device__ double name(cj_t cj_x, cj_none...) { return name((double)cj_x); }
#define CJ_TWO_(name) template <class cj_t, class cj_u, class = typename cj_promoted<cj_t>::cj_real, \
                                class = typename cj_promoted<cj_u>::cj_real, CJ_LAST_> \
    __device__ double name(cj_t cj_x, cj_u cj_y, cj_none...) { return name((double)cj_x, (double)cj_y); }
CJ_ONE_(acos) CJ_ONE_(asin) CJ_ONE_(atan) CJ_ONE_(cbrt) CJ_ONE_(ceil) CJ_ONE_(cos) CJ_ONE_(cosh)
CJ_ONE_(erf) CJ_ONE_(exp) CJ_ONE_(exp2) CJ_ONE_(fabs) CJ_ONE_(floor) CJ_ONE_(lgamma) CJ_ONE_(log)
CJ_ONE_(log10) CJ_ONE_(log1p) CJ_ONE_(log2) CJ_ONE_(round) CJ_ONE_(sin) CJ_ONE_(sinh) CJ_ONE_(sqrt)
CJ_ONE_(tan) CJ_ONE_(tanh) CJ_ONE_(tgamma) CJ_ONE_(trunc)
CJ_TWO_(atan2) CJ_TWO_(fmax) CJ_TWO_(fmin) CJ_TWO_(fmod) CJ_TWO_(hypot) CJ_TWO_(pow)
#undef CJ_TWO_
#undef CJ_ONE_
#undef CJ_LAST_
typedef float float_t; typedef double double_t;
namespace std { using ::float_t; using ::double_t; using ::nan; using ::nanf; using ::scalbln; }
#endif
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
#pragma nv_diag_suppress 47
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define FOPEN_MAX 16
#define L_tmpnam 20
#define TMP_MAX 238328
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
namespace std { using ::printf; }

//: stdlib.h cstdlib
#pragma once
#include <stddef.h>
#pragma nv_diag_suppress 47
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
// nvcc reads this header before the source, so a source's own value stands.
#ifndef RAND_MAX
#define RAND_MAX 2147483647
#endif
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __PDP_ENDIAN 3412
#define __BYTE_ORDER __LITTLE_ENDIAN
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define PDP_ENDIAN __PDP_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
namespace std { using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free; }

//: string.h cstring memory.h
#pragma once
#include <stddef.h>
namespace std { using ::memcpy; using ::memset; }

//: assert.h cassert
// NVRTC defines assert before the source can define NDEBUG. __assertfail is a system call of PTX.
#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(...) ((__VA_ARGS__) ? static_cast<void>(0) \
    : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__, sizeof(char)))
#endif

//: initializer_list new
// NVRTC has these built in.

//: cuda/std/cstdint
#include <cuda/std/cstdint>
#ifdef CJ_FAST_BESIDE_TOOLKIT_
#include <stdint.h>
#endif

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
#include <float.h>
#ifdef CJ_FAST_BESIDE_TOOLKIT_
#include <stdint.h>
#endif

//: *min-max
#pragma once
namespace std {
template <class cj_t> __device__ constexpr const cj_t &min(const cj_t &cj_a, const cj_t &cj_b) {
    return cj_b < cj_a ? cj_b : cj_a;
}
template <class cj_t> __device__ constexpr const cj_t &max(const cj_t &cj_a, const cj_t &cj_b) {
    return cj_a < cj_b ? cj_b : cj_a;
}
}

//: algorithm
#pragma once
#include <stddef.h>
#include "constjit min-max"
namespace std {
template <class cj_t> __device__ constexpr void swap(cj_t &cj_a, cj_t &cj_b) {
    cj_t cj_held = static_cast<cj_t &&>(cj_a);
    cj_a = static_cast<cj_t &&>(cj_b);
    cj_b = static_cast<cj_t &&>(cj_held);
}
template <class cj_t>
__device__ constexpr const cj_t &clamp(const cj_t &cj_v, const cj_t &cj_low, const cj_t &cj_high) {
    return cj_v < cj_low ? cj_low : cj_high < cj_v ? cj_high : cj_v;
}
}

//: array
#include <cuda/std/array>
namespace std { using namespace ::cuda::std; }

//: complex ~complex
#pragma once
#include <cuda/std/complex>
#ifdef CJ_FAST_BESIDE_TOOLKIT_
#include <stdint.h>
#endif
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

//: functional ~functional
#include <cuda/std/functional>
namespace std { using namespace ::cuda::std; }

//: limits ~limits
#include <cuda/std/limits>
namespace std { using namespace ::cuda::std; }

//: tuple ~tuple
#include <cuda/std/tuple>
namespace std { using namespace ::cuda::std; }

//: type_traits ~type_traits
#include <cuda/std/type_traits>
namespace std { using namespace ::cuda::std; }

//: utility ~utility
#include <cuda/std/utility>
namespace std { using namespace ::cuda::std; }

//: ~iterator
#include <cuda/std/iterator>
namespace std { using namespace ::cuda::std; }

//: +iostream +istream +ostream +sstream
// Enough to declare operators for streams, as <thrust/complex.h> does.
#pragma once
namespace std {
struct ios_base { enum iostate { goodbit = 0, badbit = 1, eofbit = 2, failbit = 4 }; };
template <class cj_t> struct char_traits;
template <class cj_t, class = char_traits<cj_t>> class basic_istream;
template <class cj_t, class = char_traits<cj_t>> class basic_ostream;
typedef basic_istream<char> istream;
typedef basic_ostream<char> ostream;
}

//: +ctype.h +cctype +time.h +sys/time.h +sys/types.h +unistd.h
// Device code can use nothing of these that it does not have already.

//: +thrust/swap.h
// The real one, like the next, also has algorithms on ranges, which need the host's library.
#pragma once
#include <thrust/detail/config.h>
#if __has_include(<thrust/detail/swap.h>)
#  include <thrust/detail/swap.h>
#else
#  include <cuda/std/utility>
THRUST_NAMESPACE_BEGIN using ::cuda::std::swap; THRUST_NAMESPACE_END
#endif

//: +thrust/extrema.h
#pragma once
#include <thrust/detail/config.h>
#if __has_include(<thrust/detail/minmax.h>)
#  include <thrust/detail/minmax.h>
#else
#  include <cuda/std/__algorithm/max.h>
#  include <cuda/std/__algorithm/min.h>
THRUST_NAMESPACE_BEGIN using ::cuda::std::max; using ::cuda::std::min; THRUST_NAMESPACE_END
#endif
