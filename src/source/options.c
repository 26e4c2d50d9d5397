/* A program's defines, include paths and options, sorted by who needs them. */
#include "source/internal.h"

typedef enum treatment {
    PASS,
    DEFINE,
    INCLUDE,
    ARCH,
    ASSEMBLE_TOO,
    LINES,
    RELOCATABLE,
    FOR_NVCC, /* with NVRTC it changes nothing */
    FOR_GCC,  /* likewise, unless it tells the preprocessor something */
    IGNORE,   /* it is about host code or output files, or constjit decides that itself */
    REFUSE
} treatment;

typedef struct rule {
    const char *names; /* each between spaces */
    treatment treatment;
    const char *instead;
} rule;

static const rule rules[] = {
    {" -D --define-macro ", DEFINE, NULL},
    {" -I --include-path -isystem --system-include ", INCLUDE, NULL},
    {" -arch --gpu-architecture -gencode --generate-code ", ARCH, NULL},
    {" -maxrregcount --maxrregcount -fmad --fmad -Xptxas --ptxas-options ", ASSEMBLE_TOO, NULL},
    {" -G --device-debug -lineinfo --generate-line-info ", LINES, NULL},
    {" -rdc --relocatable-device-code -dc --device-c ", RELOCATABLE, NULL},
    {" -ccbin --compiler-bindir -allow-unsupported-compiler --allow-unsupported-compiler"
     " -expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda"
     " -expt-extended-lambda --expt-extended-lambda -Xcudafe ",
     FOR_NVCC, NULL},
    {" -Xcompiler --compiler-options ", FOR_GCC, NULL},
    {" -O -O0 -O1 -O2 -O3 --optimize -g --debug -m64 -x --x -c --compile -o --output-file -ptx"
     " --ptx -cubin --cubin -fatbin --fatbin -code --gpu-code -shared --shared -cudart --cudart -t"
     " --threads -Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets -default-stream"
     " --default-stream -forward-unknown-to-host-compiler -pch --pch -pch-dir --pch-dir -dlto"
     " --dlink-time-opt ",
     IGNORE, NULL},
    {" -include --pre-include -no-source-include --no-source-include ", REFUSE,
     "use #include and .include_paths"},
    {" -optf --options-file ", REFUSE, "list its options in .options"},
    {" -optix-ir --optix-ir ", REFUSE, "constjit runs CUDA kernels only"},
};

typedef struct sorter {
    cj_arena *arena;
    cj_source *source;
    cj_strings *include_paths;
    cj_text defines;
    int gpu_arch;
    int best_arch;     /* of those that were asked for, the latest that the GPU runs */
    const char *unfit; /* one that it does not run */
} sorter;

static cj_status push_option(cj_arena *arena, cj_strings *list, const char *name, size_t length,
                             const char *value) {
    return cj_strings_add(
        arena, list, cj_format(arena, "%.*s%s%s", (int)length, name, *value ? "=" : "", value));
}

static cj_status add_define(sorter *s, const char *define) {
    const size_t length = cj_identifier_length(define);
    if (length == 0 || (define[length] && define[length] != '=') || strpbrk(define, "\n\r") ||
        define[strlen(define) - 1] == '\\')
        return cj_fail(CJ_ERROR_INVALID,
                       "define \"%.100s\" must be NAME or NAME=VALUE, on one line", define);
    cj_text_printf(&s->defines, "#define %.*s %s\n", (int)length, define,
                   define[length] ? define + length + 1 : "1");
    return CJ_OK;
}

/* A toolkit's headers are many and do not change, so the compiler reads those itself. nvcc also
 * reads the system's. */
static cj_status add_include_path(sorter *s, const char *folder) {
    char real[PATH_MAX];
    if (!*folder)
        return cj_fail(CJ_ERROR_INVALID,
                       "an include path is empty; write \".\" for the working directory");
    const bool is_toolkit = cj_is_toolkit_include(folder) && realpath(folder, real);
    s->source->has_own_toolkit |= is_toolkit;
    if (s->source->compiler == CJ_COMPILER_NVCC) {
        CJ_TRY(cj_strings_add(s->arena, &s->source->folders,
                              cj_whole_path(s->arena, folder, strlen(folder))));
        if (is_toolkit || cj_folder_holds(folder, "stdc-predef.h"))
            return CJ_OK;
    } else if (is_toolkit) {
        return push_option(s->arena, &s->source->options, "--include-path",
                           strlen("--include-path"), real);
    }
    return cj_strings_add(s->arena, s->include_paths, folder);
}

/* Takes `sm_90a`, `compute_80` or `arch=compute_80,code=sm_80`. Of several, the one counts that the
 * driver would choose. */
static cj_status add_arch(sorter *s, const char *value) {
    if (cj_is_among(value, strlen(value) + !*value, " native all all-major "))
        return CJ_OK;
    const char *const underscore = strchr(value, '_');
    char *suffix = NULL;
    const long arch = underscore ? strtol(underscore + 1, &suffix, 10) : 0;
    if (arch < 10 || arch > 999 || !strchr("af,", *suffix))
        return cj_fail(CJ_ERROR_INVALID, "\"%.40s\" is not an architecture; write it as \"sm_90\"",
                       value);
    const bool is_own = *suffix == 'a' || *suffix == 'f';
    if (arch > s->gpu_arch || (*suffix == 'a' && arch != s->gpu_arch) ||
        (*suffix == 'f' && arch / 10 != s->gpu_arch / 10)) {
        s->unfit = value;
        return CJ_OK;
    }
    if (is_own)
        s->source->arch_suffix = *suffix;
    if (is_own || arch > s->best_arch)
        s->best_arch = is_own ? s->gpu_arch : (int)arch;
    return CJ_OK;
}

static cj_status settle_arch(const sorter *s) {
    if (s->unfit && s->best_arch == 0)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "the options ask for %.60s, whose code does not run on sm_%d; leave the "
                       "architecture out",
                       s->unfit, s->gpu_arch);
    s->source->arch = s->best_arch < s->gpu_arch ? s->best_arch : 0;
    if (s->source->arch != 0)
        cj_digest_number(&s->source->digest, (uint64_t)s->source->arch);
    return CJ_OK;
}

static const rule *find_rule(const char *name, size_t length) {
    static const rule pass = {"", PASS, NULL};
    for (const rule *r = rules; r < rules + sizeof rules / sizeof *rules; r++)
        if (cj_is_among(name, length, r->names))
            return r;
    return &pass;
}

/* nvcc puts its options into shell commands, where any other character could be code. */
static cj_status check_for_shell(const char *text) {
    if (!cj_is_safe_in_shell(text))
        return cj_fail(CJ_ERROR_INVALID,
                       "nvcc would hand \"%.100s\" to a shell, so an option may have only "
                       "letters, digits, spaces and + , - . / : = _; macros go in .defines",
                       text);
    return CJ_OK;
}

static cj_status leave_out(const char *name, size_t length, const char *value, treatment how) {
    const bool matters = how == FOR_GCC
                             ? strstr(value, "-D") || strstr(value, "-U") || strstr(value, "-I") ||
                                   strstr(value, "-include") || strstr(value, "signed-char")
                             : how == IGNORE && strstr(name, " -");
    return matters ? cj_fail(CJ_ERROR_UNSUPPORTED,
                             "option %.*s is not used, and \"%.100s\" would be lost with it; give "
                             "each option its own entry",
                             (int)length, name, value)
                   : CJ_OK;
}

static cj_status pass_on(sorter *s, const char *name, size_t length, const char *value,
                         treatment how) {
    cj_source *const source = s->source;
    const bool for_nvcc = source->compiler == CJ_COMPILER_NVCC;
    if (how == IGNORE || (!for_nvcc && (how == FOR_NVCC || how == FOR_GCC)))
        return leave_out(name, length, value, how);
    source->has_lines |= how == LINES;
    if (how == LINES)
        CJ_TRY(cj_strings_add(s->arena, &source->assembler_options, "--ptxas-options=-lineinfo"));
    /* Only the compilers split a list such as "-O3,-v". */
    for (const char *item = value; how == ASSEMBLE_TOO && item;) {
        const char *const comma = strstr(item, ",-");
        const char *const one =
            comma ? cj_arena_string(s->arena, item, (size_t)(comma - item)) : item;
        CJ_TRY(one ? push_option(s->arena, &source->assembler_options, name, length, one)
                   : cj_fail_memory());
        item = comma ? comma + 1 : NULL;
    }
    CJ_TRY(push_option(s->arena, &source->options, name, length, value));
    return for_nvcc ? check_for_shell(source->options.items[source->options.count - 1]) : CJ_OK;
}

static cj_status add_option(sorter *s, const char *name, size_t length, const char *value) {
    /* The prelude needs C++14, which takes what the earlier two do. */
    if (strstr(name, "-std") && (strcmp(value, "c++03") == 0 || strcmp(value, "c++11") == 0))
        value = "c++14";
    const rule *const r = find_rule(name, length);
    switch (r->treatment) {
    case REFUSE:
        return cj_fail(CJ_ERROR_UNSUPPORTED, "option %.*s cannot be used: %s", (int)length, name,
                       r->instead);
    case DEFINE:
        return add_define(s, value);
    case INCLUDE:
        return add_include_path(s, value);
    case ARCH:
        return add_arch(s, value);
    case RELOCATABLE:
        s->source->relocatable = strcmp(value, "false") != 0;
        return CJ_OK;
    default:
        return pass_on(s, name, length, value, r->treatment);
    }
}

static cj_status add_options(sorter *s, const char *const *option) {
    for (; option && *option; option++) {
        const char *const name = *option;
        if (*name != '-')
            return cj_fail(CJ_ERROR_INVALID, "option \"%.100s\" does not start with a dash", name);
        const size_t length = name[1] == 'I' || name[1] == 'D' ? 2 : strcspn(name, "= ");
        const char *value = name + length + strspn(name + length, "= ");
        /* The value may be the next entry, as on a command line. */
        if (!*value && option[1] &&
            (*option[1] != '-' || name[1] == 'X' || strstr(name, "-options")))
            value = *++option;
        CJ_TRY(add_option(s, name, length, value));
    }
    return CJ_OK;
}

cj_status cj_copy_options(cj_arena *arena, const cj_program_desc *desc, int arch, cj_source *source,
                          cj_strings *include_paths) {
    sorter s = {arena, source, include_paths, {.arena = arena}, arch, 0, NULL};
    for (const char *const *define = desc->defines; define && *define; define++)
        CJ_TRY(add_define(&s, *define));
    for (const char *const *path = desc->include_paths; path && *path; path++)
        CJ_TRY(add_include_path(&s, *path));
    CJ_TRY(add_options(&s, desc->options));
    CJ_TRY(settle_arch(&s));
    source->relocatable |= desc->link_count > 0;
    if (source->relocatable)
        cj_digest_text(&source->digest, "relocatable");
    return cj_text_finish(&s.defines, &source->defines);
}
