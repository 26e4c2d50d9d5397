AC_PREREQ([2.69])
AC_INIT([constjit], [0.2.0])
AC_CONFIG_SRCDIR([include/constjit.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([pic-only])
PKG_PROG_PKG_CONFIG

CJ_WARNINGS
CJ_CUDA
CJ_CXX
CJ_XXHASH
CJ_LIBELF
CJ_CHECK
CJ_PYTHON
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_create], [rt])

AC_CONFIG_FILES([Makefile constjit.pc])
AC_OUTPUT
