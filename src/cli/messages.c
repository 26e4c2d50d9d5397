/* The help, and complaints. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

bool is_home(cj_home home) {
    return strcmp(cj_home_name(home), "unknown") != 0;
}

const char *forced_home_names(void) {
    static char names[128];
    size_t used = 0;
    for (cj_home home = CJ_HOME_AUTO + 1; is_home(home); home++) {
        const char *const separator = is_home(home + 1) ? ", " : " or ";
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? separator : "",
                                 cj_home_name(home));
    }
    return names;
}

void print_usage(void) {
    printf(
        "usage: constjit explain FILE [OPTION]...\n"
        "       constjit compile FILE [OPTION]...\n"
        "       constjit cache info|clear\n"
        "       constjit doctor\n"
        "       constjit --help | --version\n"
        "\n"
        "explain compiles FILE for one shape, and shows each constant's declaration, size and\n"
        "home, and why. FILE may be CUDA C++, PTX, a cubin or a fatbin. It needs no GPU.\n"
        "  --kernel NAME        needed if FILE has several\n"
        "  --const NAME=COUNT   a constant's length, in elements; one for each unsized constant\n"
        "  --const NAME=3,5,2   a ragged one's row lengths; a single row is written 3,\n"
        "  --data NAME=FILE     its raw bytes, which also give its length; --home code needs them\n"
        "  --arch sm_NN         default: the first GPU's, or sm_90 without one\n"
        "  --home HOME          auto (the default), %s\n"
        "  --sizing SIZING      exact (the default), any or adaptive\n"
        "  --checked            compare each read of a constant with its bounds; overrides --home\n"
        "  --compiler nvcc      for a whole .cu file, with its host code; default: nvrtc\n"
        "  --link FILE          device code that was compiled apart; as often as needed\n"
        "  --option OPTION      one for the compiler, such as --use_fast_math\n"
        "  -I DIR, -D X[=Y]     include paths and macros\n"
        "  --json               the report as JSON\n"
        "  --emit WHAT          source, ptx or cubin: what was compiled, assembled or loaded\n"
        "\n"
        "compile fills the disk cache, with no GPU. It takes the same options but --emit, and:\n"
        "  --const NAME=1..64   a range of lengths; --const may also repeat a name\n"
        "  --data NAME=FILE     may repeat a name too, for each set of values\n"
        "  --arch sm_NN         as often as needed\n"
        "\n"
        "cache shows the disk cache's folder and size, or empties it. CONSTJIT_CACHE_DIR moves "
        "it.\n"
        "\n"
        "doctor shows which driver, GPUs and compilers constjit finds, tries them, and says\n"
        "what to do about whatever is missing.\n"
        "\n"
        "Exit status: 0 done, 1 the input or the machine is at fault, 2 wrong usage.\n",
        forced_home_names());
}

static void complain(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
static void complain(const char *format, va_list args) {
    fputs("constjit: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

int wrong_usage(const char *format, ...) {
    va_list args;
    va_start(args, format);
    complain(format, args);
    va_end(args);
    fputs("Try 'constjit --help'.\n", stderr);
    return EXIT_USAGE;
}

int fault(const char *format, ...) {
    va_list args;
    va_start(args, format);
    complain(format, args);
    va_end(args);
    return EXIT_FAULT;
}
