/* One run of nvcc for a target, and what the disk cache must know of nvcc and the files it reads.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "compile/internal.h"

/* ---- Which nvcc it is, and what it reads ---- */

/* One that cannot be read counts as empty. */
static void add_file(cj_digest *digest, const char *path, size_t most) {
    cj_arena scratch = {0};
    cj_bytes bytes = {0};
    if (cj_read_file(&scratch, path, most, &bytes) != CJ_OK)
        bytes = (cj_bytes){"", 0};
    cj_digest_add(digest, bytes.data, bytes.size);
    cj_arena_free(&scratch);
}

cj_status cj_history_identify_nvcc(cj_history *history, const cj_source *source) {
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",
                                            "CPATH", "CPLUS_INCLUDE_PATH"};
    char *const path = malloc(PATH_MAX);
    if (!path)
        return cj_fail_memory();
    history->nvcc = CJ_NO_NVCC;
    if (cj_find_nvcc(source->options, path) == CJ_OK) {
        cj_digest digest = {0};
        /* A program's first bytes hold its build id. */
        add_file(&digest, path, 0);
        for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
            cj_digest_text(&digest,
                           cj_environment(variables[i]) ? cj_environment(variables[i]) : "");
        cj_digest_strings(&digest, source->folders);
        cj_digest_strings(&digest, source->quote_folders);
        history->nvcc = digest.low | 2;
    }
    history->toolchain = history->nvcc;
    free(path);
    return CJ_OK;
}

/* The caller holds the lock. */
static cj_status add_files(cj_arena *arena, cj_history *history, const char *files) {
    const char *const both =
        cj_format(arena, "%s%s", history->files_read ? history->files_read : "", files);
    if (!both)
        return cj_fail_memory();
    cj_text out = {.arena = arena};
    cj_map listed = {0};
    cj_digest digest = {0, history->nvcc};
    const char *const known_end = both + strlen(both) - strlen(files);
    for (const char *at = both, *end = NULL; (end = strchr(at, '\n')); at = end + 1) {
        const size_t length = (size_t)(end - at);
        if (cj_map_find(&listed, at, length) != CJ_NONE)
            continue;
        const char *const path = cj_arena_string(arena, at, length);
        CJ_TRY(path ? cj_map_add(&listed, arena, at, length, 0) : cj_fail_memory());
        cj_text_printf(&out, "%s\n", path);
        add_file(&digest, path, CJ_MAX_TEXT_BYTES);
        if (end + 1 == known_end && (digest.low | 2) != history->toolchain && !history->edit)
            history->edit = (uint64_t)getpid() << 32 ^ (uint64_t)time(NULL) ^ (uintptr_t)history;
    }
    /* The program now holds code from before and after an edit, which no other may take. */
    if (history->edit)
        cj_digest_number(&digest, history->edit);
    const char *all = NULL;
    CJ_TRY(cj_text_finish(&out, &all));
    char *const copy = strdup(all);
    if (!copy)
        return cj_fail_memory();
    free(history->files_read);
    history->files_read = copy;
    history->toolchain = digest.low | 2;
    return CJ_OK;
}

cj_status cj_history_add_files(cj_history *history, const char *files) {
    cj_arena scratch = {0};
    pthread_mutex_lock(&history->lock);
    const cj_status status = add_files(&scratch, history, files);
    pthread_mutex_unlock(&history->lock);
    cj_arena_free(&scratch);
    return status;
}

/* ---- Running it ---- */

#define DEFINES_NAME "constjit_defines.h"

static cj_status add_folders(cj_arena *arena, const char *option, cj_strings folders,
                             cj_strings *list) {
    for (size_t i = 0; i < folders.count; i++)
        CJ_TRY(cj_strings_add(arena, list, cj_format(arena, "%s%s", option, folders.items[i])));
    return CJ_OK;
}

static cj_status list_options(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compiler_job *job,
                              cj_strings *list) {
    const cj_source *const source = job->source;
    const bool as_ir = job->output == CJ_OUTPUT_LTO;
    const char *arch = NULL;
    CJ_TRY(cj_name_arch(arena, nvrtc, job, &arch));
    const char *const own[] = {as_ir ? "-fatbin" : "-ptx",
                               cj_format(arena, "-gencode=arch=compute_%s,code=%s_%s", arch,
                                         as_ir ? "lto" : "compute", arch),
                               source->relocatable ? "-rdc=true" : "-rdc=false",
                               "-Wno-deprecated-gpu-targets", ("--pre-include=" CJ_PRELUDE_NAME)};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        CJ_TRY(cj_strings_add(arena, list, own[i]));
    CJ_TRY(job->option ? cj_strings_add(arena, list, job->option) : CJ_OK);
    for (size_t i = 0; i < source->options.count; i++)
        CJ_TRY(cj_strings_add(arena, list, source->options.items[i]));
    CJ_TRY(add_folders(arena, "-iquote", source->quote_folders, list));
    return add_folders(arena, "-I", source->folders, list);
}

/* Reserved names, such as _GLIBCXX_USE_CXX11_ABI, are meant for the headers that nvcc reads first.
 */
static cj_status add_reserved_defines(cj_arena *arena, cj_source *source, cj_strings *options) {
    static const char opening[] = "#define _";
    cj_text out = {.arena = arena};
    for (const char *at = source->defines, *end = NULL; (end = strchr(at, '\n')); at = end + 1)
        if (cj_starts_with(at, opening))
            cj_text_add_bytes(&out, at, (size_t)(end + 1 - at));
    if (out.length == 0)
        return CJ_OK;
    cj_header *const headers = cj_arena_alloc(arena, source->header_count + 1, sizeof *headers);
    if (!headers)
        return cj_fail_memory();
    for (size_t i = 0; i < source->header_count; i++)
        headers[i] = source->headers[i];
    source->headers = headers;
    headers[source->header_count].name = DEFINES_NAME;
    CJ_TRY(cj_text_finish(&out, &headers[source->header_count++].text));
    return cj_strings_add(arena, options, "-Xcompiler=-include," DEFINES_NAME);
}

cj_status cj_run_nvcc_for(cj_arena *arena, const cj_compiler_job *job, cj_history *history,
                          cj_compiled *compiled) {
    cj_isolation *const isolation = cj_arena_alloc(arena, 1, sizeof *isolation);
    char *const nvcc = cj_arena_alloc(arena, PATH_MAX, 1);
    if (!isolation || !nvcc)
        return cj_fail_memory();
    *isolation = *job->target->isolation;
    const cj_nvrtc *nvrtc = NULL;
    cj_strings options = {0};
    cj_invocation call;
    CJ_TRY(cj_find_nvcc(job->source->options, nvcc));
    CJ_TRY(cj_find_isolated_compiler(isolation));
    /* It assembles the PTX, so it decides the architecture. */
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(list_options(arena, nvrtc, job, &options));
    cj_source source = *job->source;
    cj_compiler_job own = *job;
    own.source = &source;
    CJ_TRY(add_reserved_defines(arena, &source, &options));
    CJ_TRY(cj_describe_job(arena, &own, options, &call));
    call.nvcc = nvcc;
    CJ_TRY(cj_invoke_isolated(arena, isolation, nvrtc, &call, compiled));
    return compiled->files_read ? cj_history_add_files(history, compiled->files_read) : CJ_OK;
}
