/* Checks a program's description, and copies it. */
#include <sys/stat.h>

#include "binary/binary.h"
#include "ptx/ptx.h"
#include "source/internal.h"

enum { MAX_NAME_BYTES = 1024, MAX_FILES = 10000 };

static cj_status check_name(const char *name) {
    bool plain = *name && strnlen(name, MAX_NAME_BYTES + 1) <= MAX_NAME_BYTES;
    for (const char *at = name; plain && *at; at++)
        plain = (unsigned char)*at >= ' ' && *at != '"' && *at != '\\';
    if (!plain)
        return cj_fail(CJ_ERROR_INVALID,
                       "a program's name must have 1 to %d bytes, and no quote, backslash or "
                       "control character",
                       MAX_NAME_BYTES);
    return CJ_OK;
}

static bool is_list(const cj_file *files, size_t count) {
    return count == 0 || (files && count <= MAX_FILES);
}

static cj_status check_desc(const cj_program_desc *desc) {
    if ((desc->source != NULL) + (desc->path != NULL) + (desc->source_count > 0) != 1)
        return cj_fail(CJ_ERROR_INVALID,
                       "a program needs exactly one of .source, .path and .sources");
    if ((unsigned)desc->compiler > CJ_COMPILER_NVCC || desc->reserved || desc->reserved2)
        return cj_fail(CJ_ERROR_INVALID,
                       "a program's .compiler must be a cj_compiler, and its reserved fields zero");
    if (!is_list(desc->sources, desc->source_count) ||
        !is_list(desc->headers, desc->header_count) || !is_list(desc->links, desc->link_count))
        return cj_fail(CJ_ERROR_INVALID,
                       "a program's .sources, .headers and .links each need a pointer, and a count "
                       "of at most %s",
                       cj_digits(MAX_FILES).text);
    return desc->name ? check_name(desc->name) : CJ_OK;
}

/* ---- Binaries ---- */

static cj_status load(cj_arena *arena, const cj_file *file, cj_bytes *bytes) {
    if (!file->name || !*file->name || (file->reserved & ~CJ_WAS_READ))
        return cj_fail(CJ_ERROR_INVALID,
                       "each file needs a .name, and zero or CJ_WAS_READ in .reserved");
    if (file->text)
        *bytes = (cj_bytes){file->text, file->bytes ? file->bytes : strlen(file->text)};
    else
        CJ_TRY(cj_read_file(arena, file->name, CJ_MAX_BINARY_BYTES, bytes));
    if (bytes->size > CJ_MAX_BINARY_BYTES)
        return cj_fail(CJ_ERROR_LIMIT, "%s is larger than 1 GiB", file->name);
    if (file->text && file->bytes == 0 && cj_is_binary(*bytes))
        return cj_fail(CJ_ERROR_INVALID, "%s is a binary; give its size in bytes", file->name);
    return CJ_OK;
}

/* nvJitLink crashes on some of these. */
static cj_status check_link(const char *name, cj_bytes *bytes) {
    if (bytes->size >= 3 && memcmp(bytes->data, "\xEF\xBB\xBF", 3) == 0)
        *bytes = (cj_bytes){bytes->data + 3, bytes->size - 3};
    if (bytes->size == 0)
        return cj_fail(CJ_ERROR_INVALID, "link %s is empty", name);
    if (bytes->size >= 7 && memcmp(bytes->data, "!<thin>", 7) == 0)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "link %s is a thin archive, which holds no code; link its objects", name);
    return CJ_OK;
}

static cj_status copy_links(cj_arena *arena, const cj_program_desc *desc, cj_source *source) {
    if (!(source->links = cj_arena_alloc(arena, desc->link_count, sizeof *source->links)))
        return cj_fail_memory();
    for (const cj_file *file = desc->links; source->link_count < desc->link_count; file++) {
        cj_link_input *const link = &source->links[source->link_count++];
        cj_arena scratch = {0};
        cj_status status = load(&scratch, file, &link->bytes);
        status = status == CJ_OK ? check_link(file->name, &link->bytes) : status;
        if (status == CJ_OK) {
            link->name = cj_arena_string(arena, file->name, strlen(file->name));
            link->bytes.data = cj_arena_string(arena, link->bytes.data, link->bytes.size);
        }
        cj_arena_free(&scratch);
        CJ_TRY(status);
        if (!link->name || !link->bytes.data)
            return cj_fail_memory();
        cj_digest_text(&source->digest, "link");
        cj_digest_add(&source->digest, link->bytes.data, link->bytes.size);
    }
    return CJ_OK;
}

static cj_status copy_cubin(cj_arena *arena, cj_arena *scratch, cj_bytes cubin, cj_source *source) {
    cj_contents contents;
    if (*source->defines || source->link_count > 0)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "%s is compiled and linked already, so it takes no defines or links",
                       source->name);
    CJ_TRY(cj_read_cubin(scratch, source->name, cubin, &contents));
    source->is_ptx = true;
    source->cubin = (cj_bytes){cj_arena_string(arena, cubin.data, cubin.size), cubin.size};
    return source->cubin.data ? cj_declare_contents(arena, &contents, &source->text)
                              : cj_fail_memory();
}

/* Gives the code in a program's only file, if that is a binary. It may be a fatbin's PTX. */
static cj_status open_binary(cj_arena *scratch, const cj_file *file, int arch, cj_source *source,
                             cj_bytes *code) {
    cj_bytes bytes = {0};
    struct stat status;
    if (file->text)
        bytes = (cj_bytes){file->text, file->bytes ? file->bytes : strlen(file->text)};
    /* A pipe can be read only once, so it counts as text. */
    else if (stat(file->name, &status) == 0 && S_ISREG(status.st_mode))
        CJ_TRY(cj_read_file(scratch, file->name, 0, &bytes));
    if (!cj_is_binary(bytes))
        return CJ_OK;
    CJ_TRY(load(scratch, file, &bytes));
    return cj_choose_code(scratch, file->name, bytes, arch, code, &source->arch_suffix);
}

/* ---- Text ---- */

/* Gathering puts one #line directive before each file. PTX has no use for it. */
static cj_status recognise_ptx(size_t file_count, bool has_defines, cj_source *source) {
    const char *const first = strchr(source->text, '\n') + 1;
    source->is_ptx = cj_is_ptx(first);
    if (source->is_ptx && (file_count > 1 || has_defines))
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "PTX must be a program's only source, and takes no defines");
    if (source->is_ptx)
        source->text = first;
    return CJ_OK;
}

static cj_status copy(cj_arena *arena, cj_arena *scratch, const cj_program_desc *desc, int arch,
                      cj_source *source) {
    cj_file only = desc->path ? (cj_file){.name = desc->path}
                              : (cj_file){desc->name ? desc->name : "kernel.cu", desc->source,
                                          desc->source_bytes, 0};
    only = desc->source_count > 0 ? desc->sources[0] : only;
    const char *const name = desc->name ? desc->name : only.name;
    if (!name || !only.name)
        return cj_fail(CJ_ERROR_INVALID, "each source needs a .name");
    if (!(source->name = cj_arena_string(arena, name, strlen(name))))
        return cj_fail_memory();
    cj_strings include_paths = {0};
    CJ_TRY(cj_copy_options(arena, desc, arch, source, &include_paths));
    CJ_TRY(copy_links(arena, desc, source));
    const bool several = desc->source_count > 1;
    cj_bytes code = {0};
    CJ_TRY(several ? CJ_OK : open_binary(scratch, &only, arch, source, &code));
    if (cj_is_binary(code))
        return copy_cubin(arena, scratch, code, source);
    if (code.data)
        only = (cj_file){only.name, code.data, code.size, 0};
    const size_t count = several ? desc->source_count : 1;
    const bool has_defines = *source->defines != '\0';
    CJ_TRY(cj_gather_sources(arena, several ? desc->sources : &only, count, desc->headers,
                             desc->header_count, include_paths, source));
    return recognise_ptx(count, has_defines, source);
}

cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, int arch,
                         cj_source *source) {
    CJ_TRY(check_desc(desc));
    const char *const forced = cj_environment("CONSTJIT_CHECKED");
    *source = (cj_source){.compiler = desc->compiler,
                          .opening = "",
                          .checked = desc->checked || (forced && strcmp(forced, "0") != 0)};
    if (source->checked)
        cj_digest_text(&source->digest, "checked");
    if (desc->compiler == CJ_COMPILER_NVCC)
        cj_digest_text(&source->digest, "nvcc");
    cj_arena scratch = {0};
    const cj_status status = copy(arena, &scratch, desc, arch, source);
    cj_arena_free(&scratch);
    return status;
}
