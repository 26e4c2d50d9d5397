/* The options that say what to compile, and the kernel that they name. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

/* Reads COUNT, FIRST..LAST, or for a ragged constant COUNT,COUNT... into the next free `lengths`.
 */
static int add_constant(options *parsed, char *text) {
    char *const equals = strchr(text, '=');
    size_t *const lengths = parsed->lengths + parsed->length_count;
    size_t count = 0;
    char *at = equals;
    errno = 0;
    while (at && isdigit((unsigned char)at[1]) && (at == equals || *at == ','))
        lengths[count++] = strtoull(at + 1, &at, 10);
    size_t last = count == 1 ? *lengths : count;
    if (at && count == 1 && strncmp(at, "..", 2) == 0 && isdigit((unsigned char)at[2]))
        last = strtoull(at + 2, &at, 10);
    if (!at || count == 0 || (count == 1 && last < *lengths) || equals == text || errno != 0 ||
        (*at && strcmp(at, ",") != 0))
        return wrong_usage(
            "--const takes NAME=COUNT, such as taps=127, taps=1..64 or curves=3,5,2, not \"%s\"",
            text);
    *equals = '\0';
    parsed->length_count += count;
    parsed->lasts[parsed->constant_count] = count == 1 && !*at ? last : count;
    parsed->constants[parsed->constant_count++] =
        count == 1 && !*at ? CJ_COUNT(text, *lengths)
                           : CJ_COUNT(text, count, .form = CJ_FORM_ROWS, .extents = lengths,
                                      .extent_size = sizeof *lengths);
    return EXIT_DONE;
}

static int add_data(options *parsed, char *text) {
    char *const equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return wrong_usage("--data takes NAME=FILE, such as taps=taps.bin, not \"%s\"", text);
    *equals = '\0';
    parsed->files[parsed->constant_count].path = equals + 1;
    parsed->constants[parsed->constant_count++] = CJ_BYTES(text, NULL, 0);
    return EXIT_DONE;
}

static int read_files(options *parsed) {
    for (size_t i = 0; i < parsed->constant_count; i++)
        for (size_t other = 0; parsed->files[i].path && other < parsed->constant_count; other++)
            if (!parsed->files[other].path &&
                strcmp(parsed->constants[i].name, parsed->constants[other].name) == 0)
                return wrong_usage(
                    "\"%s\" has both --const and --data; the file's size gives its count",
                    parsed->constants[i].name);
    int status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < parsed->constant_count; i++) {
        if (!parsed->files[i].path)
            continue;
        status = read_data(&parsed->files[i], &parsed->constants[i]);
        parsed->lasts[i] = parsed->constants[i].count;
    }
    return status;
}

static int set_home(options *parsed, const char *name) {
    for (parsed->home = CJ_HOME_AUTO; is_home(parsed->home); parsed->home++)
        if (strcmp(name, cj_home_name(parsed->home)) == 0)
            return EXIT_DONE;
    return wrong_usage("--home takes auto, %s, not \"%s\"", forced_home_names(), name);
}

static int set_sizing(options *parsed, const char *name) {
    static const char *const names[] = {
        [CJ_SIZING_EXACT] = "exact", [CJ_SIZING_ANY] = "any", [CJ_SIZING_ADAPTIVE] = "adaptive"};
    for (parsed->sizing = CJ_SIZING_EXACT; parsed->sizing <= CJ_SIZING_ADAPTIVE; parsed->sizing++)
        if (strcmp(name, names[parsed->sizing]) == 0)
            return EXIT_DONE;
    return wrong_usage("--sizing takes exact, any or adaptive, not \"%s\"", name);
}

static int set_output(options *parsed, output chosen) {
    if (parsed->output != OUTPUT_TEXT && parsed->output != chosen)
        return wrong_usage("give only one of --json and --emit");
    parsed->output = chosen;
    return EXIT_DONE;
}

static int set_emitted(options *parsed, const char *name) {
    static const char *const names[] = {
        [OUTPUT_SOURCE] = "source", [OUTPUT_PTX] = "ptx", [OUTPUT_CUBIN] = "cubin"};
    for (output chosen = OUTPUT_SOURCE; chosen <= OUTPUT_CUBIN; chosen++)
        if (strcmp(name, names[chosen]) == 0)
            return set_output(parsed, chosen);
    return wrong_usage("--emit takes source, ptx or cubin, not \"%s\"", name);
}

static int set_compiler(options *parsed, const char *name) {
    parsed->compiler = strcmp(name, "nvcc") == 0 ? CJ_COMPILER_NVCC : CJ_COMPILER_NVRTC;
    return parsed->compiler == CJ_COMPILER_NVCC || strcmp(name, "nvrtc") == 0
               ? EXIT_DONE
               : wrong_usage("--compiler takes nvrtc or nvcc, not \"%s\"", name);
}

static int apply(options *parsed, int option, char *value, const char *as_typed) {
    switch (option) {
    case 'k':
        parsed->kernel = value;
        return EXIT_DONE;
    case 'a':
        for (size_t i = 0; i < parsed->arch_count; i++)
            if (strcmp(parsed->archs[i], value) == 0)
                return EXIT_DONE;
        parsed->archs[parsed->arch_count++] = value;
        return EXIT_DONE;
    case 'p':
        parsed->compiler_options[parsed->compiler_option_count++] = value;
        return EXIT_DONE;
    case 's':
        return set_sizing(parsed, value);
    case 'I':
        parsed->include_paths[parsed->include_count++] = value;
        return EXIT_DONE;
    case 'D':
        parsed->defines[parsed->define_count++] = value;
        return EXIT_DONE;
    case 'c':
        return add_constant(parsed, value);
    case 'd':
        return add_data(parsed, value);
    case 'o':
        return set_home(parsed, value);
    case 'j':
        return set_output(parsed, OUTPUT_JSON);
    case 'e':
        return set_emitted(parsed, value);
    case 'C':
        return set_compiler(parsed, value);
    case 'K':
        parsed->checked = true;
        return EXIT_DONE;
    case 'l':
        parsed->links[parsed->link_count++].name = value;
        return EXIT_DONE;
    case ':':
        return wrong_usage("%s needs a value", as_typed);
    default:
        return wrong_usage("no option %s", as_typed);
    }
}

static int parse_options(int argc, char **argv, options *parsed) {
    static const struct option known[] = {
        {"kernel", required_argument, NULL, 'k'},   {"const", required_argument, NULL, 'c'},
        {"arch", required_argument, NULL, 'a'},     {"home", required_argument, NULL, 'o'},
        {"emit", required_argument, NULL, 'e'},     {"json", no_argument, NULL, 'j'},
        {"sizing", required_argument, NULL, 's'},   {"option", required_argument, NULL, 'p'},
        {"compiler", required_argument, NULL, 'C'}, {"link", required_argument, NULL, 'l'},
        {"data", required_argument, NULL, 'd'},     {"checked", no_argument, NULL, 'K'},
        {"help", no_argument, NULL, 'h'},           {NULL, 0, NULL, 0}};
    const size_t most = (size_t)argc + 1;
    size_t characters = 1;
    for (int i = 0; i < argc; i++)
        characters += strlen(argv[i]);
    *parsed = (options){.constants = calloc(most, sizeof(cj_binding)),
                        .files = calloc(most, sizeof(data_file)),
                        .lengths = calloc(characters, sizeof(size_t)),
                        .links = calloc(most, sizeof(cj_file)),
                        .lasts = calloc(most, sizeof(size_t)),
                        .archs = calloc(most, sizeof(char *)),
                        .compiler_options = calloc(most, sizeof(char *)),
                        .defines = calloc(most, sizeof(char *)),
                        .include_paths = calloc(most, sizeof(char *))};
    if (!parsed->constants || !parsed->lengths || !parsed->defines || !parsed->include_paths ||
        !parsed->lasts || !parsed->archs || !parsed->compiler_options || !parsed->links ||
        !parsed->files)
        return fault("out of memory");
    for (int option = 0; (option = getopt_long(argc, argv, ":hI:D:", known, NULL)) != -1;) {
        if (option == 'h') {
            parsed->output = OUTPUT_HELP;
            return EXIT_DONE;
        }
        const int status = apply(parsed, option, optarg, argv[optind - 1]);
        if (status != EXIT_DONE)
            return status;
    }
    if (argc - optind != 1)
        return wrong_usage("%s takes one FILE", argv[0]);
    parsed->file = argv[optind];
    return read_files(parsed);
}

int run_with_options(int argc, char **argv, int (*command)(const options *given)) {
    options parsed;
    int status = parse_options(argc, argv, &parsed);
    if (status == EXIT_DONE && parsed.output == OUTPUT_HELP)
        print_usage();
    else if (status == EXIT_DONE)
        status = command(&parsed);
    for (size_t i = 0; i < parsed.constant_count; i++)
        free(parsed.files[i].bytes);
    free(parsed.files);
    free(parsed.constants);
    free(parsed.links);
    free(parsed.lasts);
    free(parsed.lengths);
    free(parsed.archs);
    free(parsed.defines);
    free(parsed.include_paths);
    free(parsed.compiler_options);
    return status;
}

/* ---- Opening what they name ---- */

static void print_warning(void *user, cj_log_level level, const char *message) {
    (void)user;
    if (level == CJ_LOG_WARNING && !getenv("CONSTJIT_LOG"))
        fprintf(stderr, "%s\n", message);
}

static cj_status create_engine(const char *arch, cj_engine **engine) {
    cj_engine *gpu = NULL;
    cj_engine_info info = {.struct_size = sizeof info, .arch = arch ? arch : "sm_90"};
    if (!arch && cj_engine_create(&gpu, CJ_ENGINE(.cache_dir = CJ_CACHE_OFF)) == CJ_OK)
        (void)cj_engine_get_info(gpu, &info);
    const cj_status status =
        cj_engine_create(engine, CJ_ENGINE(.arch = info.arch, .log = print_warning));
    cj_engine_destroy(gpu);
    return status;
}

int open_target(const options *given, const char *arch, target *opened) {
    *opened = (target){.in_code = given->home == CJ_HOME_CODE && !given->checked};
    cj_status status = create_engine(arch, &opened->engine);
    if (status == CJ_ERROR_INVALID)
        return wrong_usage("%s", cj_last_error());
    if (status == CJ_OK)
        status = cj_program_create(
            &opened->program, opened->engine,
            CJ_PROGRAM(.path = given->file, .defines = given->defines,
                       .include_paths = given->include_paths, .options = given->compiler_options,
                       .compiler = given->compiler, .links = given->links,
                       .link_count = given->link_count, .sizing = given->sizing,
                       .home = given->home, .checked = given->checked));
    if (status == CJ_OK)
        status = cj_program_kernel(opened->program, given->kernel, &opened->kernel);
    return status == CJ_OK ? EXIT_DONE : target_fault(opened, status);
}

void close_target(target *opened) {
    cj_program_destroy(opened->program);
    cj_engine_destroy(opened->engine);
}

int target_fault(const target *opened, cj_status status) {
    const char *const message = cj_last_error();
    /* The library's way out of these is a call, and here it is an option. */
    const bool lacks_values = strstr(message, "needs its values") != NULL;
    if (opened->in_code && opened->kernel && (status == CJ_ERROR_UNBOUND || lacks_values))
        return fault("%.*s; give its values with --data NAME=FILE", (int)strcspn(message, ";"),
                     message);
    if (status == CJ_ERROR_UNBOUND)
        return fault("%.*s; give %sits length with --const NAME=COUNT", (int)strcspn(message, ";"),
                     message, opened->kernel ? "" : "--kernel NAME, and ");
    return fault("%s", message);
}
