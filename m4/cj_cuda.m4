# CJ_CUDA finds CUDA's headers and sets CUDA_CFLAGS. Nothing is linked. CUDA_LIBDIR is where that
# toolkit keeps NVRTC, if anywhere: the library looks there too at run time.
AC_DEFUN([CJ_CUDA], [
  AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR],
    [the CUDA toolkit (default: CUDA_HOME, CUDA_PATH, beside nvcc, /usr/local/cuda, /usr)])])
  AC_MSG_CHECKING([for cuda.h and nvrtc.h])
  AS_CASE([$with_cuda],
    [""|yes], [cj_root=$("$SHELL" "$srcdir/build-aux/find-cuda")],
    [cj_root=$("$SHELL" "$srcdir/build-aux/find-cuda" "$with_cuda")])
  AS_IF([test -z "$cj_root"], [
    AC_MSG_RESULT([no])
    AC_MSG_ERROR([no CUDA 12 or 13 headers; pass --with-cuda=DIR, or let ./quickstart fetch them])])
  AC_MSG_RESULT([$cj_root/include])

  CUDA_CFLAGS=
  AS_IF([test "$cj_root" != /usr], [CUDA_CFLAGS="-isystem $cj_root/include"])
  CUDA_LIBDIR=
  for cj_file in "$cj_root"/lib/libnvrtc.so.1? "$cj_root"/lib64/libnvrtc.so.1?; do
    AS_IF([test -f "$cj_file"], [CUDA_LIBDIR=$(dirname "$cj_file")])
  done
  AC_SUBST([CUDA_ROOT], [$cj_root])
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBDIR])
])
