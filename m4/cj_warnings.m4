# CJ_WARNINGS sets WARNING_CFLAGS to the strict warnings that the compiler knows.
AC_DEFUN([CJ_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
  AC_MSG_CHECKING([for warning flags])
  WARNING_CFLAGS=
  cj_saved_CFLAGS=$CFLAGS
  for cj_flag in -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wformat=2 -Wundef \
      -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wno-overlength-strings; do
    CFLAGS="$cj_saved_CFLAGS -Werror $WARNING_CFLAGS $cj_flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
      [WARNING_CFLAGS="$WARNING_CFLAGS $cj_flag"])
  done
  CFLAGS=$cj_saved_CFLAGS
  AS_IF([test "x$enable_werror" = xyes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AC_MSG_RESULT([$WARNING_CFLAGS])
  AC_SUBST([WARNING_CFLAGS])
  AC_SUBST([WARNING_CXXFLAGS], [$(echo "$WARNING_CFLAGS" | sed 's/-W@<:@a-z@:>@*-prototypes//g')])
])
