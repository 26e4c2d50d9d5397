# CJ_XXHASH finds xxHash's header. Nothing is linked.
AC_DEFUN([CJ_XXHASH], [
  AC_ARG_VAR([XXHASH_CFLAGS], [C compiler flags for xxhash.h])
  cj_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $XXHASH_CFLAGS"
  AC_CHECK_HEADER([xxhash.h], [],
    [AC_MSG_ERROR([no xxhash.h; install libxxhash-dev, or set XXHASH_CFLAGS])])
  CPPFLAGS=$cj_saved_CPPFLAGS
])

# CJ_LIBELF finds libelf, which reads cubins.
AC_DEFUN([CJ_LIBELF], [
  AC_CHECK_HEADER([gelf.h], [], [AC_MSG_ERROR([no gelf.h; install libelf-dev])])
  AC_SEARCH_LIBS([elf_memory], [elf], [], [AC_MSG_ERROR([no libelf; install libelf-dev])])
  AC_SUBST([LIBELF_STATIC_LIBS], [`$PKG_CONFIG --static --libs libelf 2>/dev/null`])
])

# CJ_CHECK finds Check, which only the tests need.
AC_DEFUN([CJ_CHECK], [
  PKG_CHECK_MODULES([CHECK], [check >= 0.15], [cj_have_check=yes],
    [AC_MSG_WARN([no Check; install it before running make check])])
  AM_CONDITIONAL([HAVE_CHECK], [test "x$cj_have_check" = xyes])
])
