#include "cli/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"

static void print_warning(void *user, cj_log_level level, const char *message) {
    (void)user;
    if (level == CJ_LOG_WARNING && !getenv("CONSTJIT_LOG"))
        fprintf(stderr, "%s\n", message);
}

static cj_status create_engine(const char *arch, const char *cache_dir, cj_engine **engine) {
    cj_engine *gpu = NULL;
    cj_engine_info info = {.struct_size = sizeof info, .arch = arch ? arch : "sm_90"};
    if (!arch && cj_engine_create(&gpu, CJ_ENGINE(.cache_dir = CJ_CACHE_OFF)) == CJ_OK)
        (void)cj_engine_get_info(gpu, &info);
    const cj_status status = cj_engine_create(
        engine, CJ_ENGINE(.arch = info.arch, .log = print_warning, .cache_dir = cache_dir));
    cj_engine_destroy(gpu);
    return status;
}

int open_target(const options *given, const char *arch, const char *cache_dir, target *opened) {
    *opened = (target){0};
    cj_status status = create_engine(arch, cache_dir, &opened->engine);
    if (status == CJ_ERROR_INVALID)
        return wrong_usage("%s", cj_last_error());
    if (status == CJ_OK)
        status = cj_program_create(&opened->program, opened->engine,
                                   CJ_PROGRAM(.path = given->file, .defines = given->defines,
                                              .include_paths = given->include_paths,
                                              .options = given->compiler_options,
                                              .sizing = given->sizing, .home = given->home));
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
    if (status == CJ_ERROR_UNBOUND)
        return fault("%.*s; give %sits length with --const NAME=COUNT", (int)strcspn(message, ";"),
                     message, opened->kernel ? "" : "--kernel NAME, and ");
    return fault("%s", message);
}
