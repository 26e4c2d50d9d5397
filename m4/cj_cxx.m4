# CJ_CXX sees whether there is a C++17 compiler, and the CUDA runtime. Only examples, tests and the
# benchmark need them. It comes after CJ_CUDA.
AC_DEFUN([CJ_CXX], [
  AC_MSG_CHECKING([for C++17])
  AC_LANG_PUSH([C++])
  cj_saved_CXXFLAGS=$CXXFLAGS
  CXXFLAGS="$CXXFLAGS -std=c++17 $CUDA_CFLAGS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <optional>]], [[std::optional<int> x;]])],
    [cj_have_cxx=yes], [cj_have_cxx=no])
  AC_MSG_RESULT([$cj_have_cxx])

  AC_MSG_CHECKING([for the CUDA runtime])
  CUDART_LIBS=
  for cj_file in "$cj_root"/lib/*/libcudart.so.1? "$cj_root"/lib*/libcudart.so.1?; do
    AS_IF([test -f "$cj_file"],
      [CUDART_LIBS="-Wl,$cj_file -Wl,-rpath,$(dirname "$cj_file")"])
  done
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <cuda_runtime_api.h>]])], [], [CUDART_LIBS=])
  AC_MSG_RESULT([${CUDART_LIBS:-no}])
  CXXFLAGS=$cj_saved_CXXFLAGS
  AC_LANG_POP([C++])

  AC_SUBST([CUDART_LIBS])
  AM_CONDITIONAL([HAVE_CXX], [test "$cj_have_cxx" = yes])
  AM_CONDITIONAL([HAVE_CUDART], [test "$cj_have_cxx" = yes && test -n "$CUDART_LIBS"])
])
