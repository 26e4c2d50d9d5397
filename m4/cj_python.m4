# CJ_PYTHON finds Python 3.11 or later, with its headers. Only the tests and the benchmark need it:
# the package itself is installed with pip.
AC_DEFUN([CJ_PYTHON], [
  AC_ARG_VAR([PYTHON], [the Python that tests and times the package (default: python3)])
  : "${PYTHON:=python3}"
  AC_MSG_CHECKING([for Python.h, of 3.11 or later])
  cj_python_include=$($PYTHON -c 'import sys, sysconfig
assert sys.version_info >= (3, 11)
print(sysconfig.get_path("include"))' 2>/dev/null)
  AS_IF([test -f "$cj_python_include/Python.h"], [], [cj_python_include=])
  AC_MSG_RESULT([${cj_python_include:-no}])
  AC_SUBST([PYTHON_CFLAGS], [${cj_python_include:+"-isystem $cj_python_include"}])
  AM_CONDITIONAL([HAVE_PYTHON], [test -n "$cj_python_include"])
])
