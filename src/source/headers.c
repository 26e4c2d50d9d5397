/* Reads all of a program's headers, once. Each gets a name of its own in memory, and the #include
 * lines that resolve to it are rewritten to that name, so the compiler opens none of them itself.
 * What does not resolve is left to the stand-ins and the toolkit. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "source/internal.h"

/* ---- Stand-ins for standard headers such as <stdint.h>, which NVRTC lacks ---- */

/* The compiler knows each by this and its name. */
#define CJ_STANDARD_PREFIX "constjit "

/* Each header follows a line with a marker and its names. */
static const char marker[] = "\n//: ";
static const char standard_headers[] = {
#include "kernels_src/standard_headers.inc"
};

static cj_status add(cj_arena *arena, cj_source *source, const char *name, const char *text) {
    source->headers =
        cj_arena_grow(arena, source->headers, source->header_count, sizeof *source->headers);
    if (!name || !text || !source->headers)
        return cj_fail_memory();
    source->headers[source->header_count++] = (cj_header){name, text};
    source->standard_count++;
    return CJ_OK;
}

/* The toolkit's headers include C's by their plain names, so those are listed too. C++'s must not
 * be: libcu++ has files of its own with the same names. */
static cj_status add_name(cj_arena *arena, cj_source *source, const char *name, size_t length,
                          const char **text) {
    const char *const prefixed = cj_format(arena, CJ_STANDARD_PREFIX "%.*s", (int)length, name);
    CJ_TRY(add(arena, source, prefixed, *text));
    /* Its other names include this one, so that #pragma once covers them all. */
    *text = cj_format(arena, "#include \"%s\"\n", prefixed);
    if (!*text)
        return cj_fail_memory();
    return memchr(name, '.', length)
               ? add(arena, source, prefixed + strlen(CJ_STANDARD_PREFIX), *text)
               : CJ_OK;
}

/* Makes them the source's first headers, and adds their plain names to `names`, in `scratch`. */
static cj_status add_standard_headers(cj_arena *arena, cj_source *source, cj_arena *scratch,
                                      cj_map *names) {
    for (const char *at = strstr(standard_headers, marker), *next = NULL; at; at = next) {
        const char *const body = strchr(at + 1, '\n') + 1;
        next = strstr(body, marker);
        const char *text =
            cj_arena_string(arena, body, next ? (size_t)(next - body) : strlen(body));
        for (const char *name = at + strlen(marker); name < body;
             name += strcspn(name, " \n") + 1) {
            CJ_TRY(add_name(arena, source, name, strcspn(name, " \n"), &text));
            CJ_TRY(cj_map_add(names, scratch, name, strcspn(name, " \n"), 0));
        }
    }
    return CJ_OK;
}

/* ---- The program's own ---- */

#define HEADER_NAME "constjit header %u"

enum { MAX_HEADERS = 10000, MAX_DEPTH = 256, MAX_TOTAL_BYTES = 128 << 20 };

typedef struct input {
    const char *path; /* as messages show it */
    const char *text;
    bool on_disk;
    size_t first_include, end_include; /* among the gatherer's `includes` */
    uint32_t depth;                    /* of the shortest chain from a source, once that is known */
} input;

/* A name in a macro's value. It is read only if some #include takes a macro. */
typedef struct candidate {
    input from;
    cj_mention mention;
} candidate;

typedef struct gatherer {
    cj_arena *kept, scratch;
    cj_source *source;
    const char *const *include_paths;
    input *inputs; /* the headers; each one's index is in its HEADER_NAME */
    uint32_t input_count;
    cj_map in_memory, on_disk, listed; /* by name, by real path, and by the compiler's name */
    cj_map standard;
    uint32_t *includes; /* the headers that each file names, file by file */
    size_t include_count;
    size_t total_bytes;
    candidate *candidates;
    size_t candidate_count;
    bool has_computed, has_unresolved;
    cj_digest paths, base_names; /* of the files */
    bool shows_path, shows_name;
} gatherer;

static cj_status load_file(cj_arena *arena, const cj_file *file, const char **text) {
    if (!file->name || !*file->name || file->reserved)
        return cj_fail(CJ_ERROR_INVALID,
                       "each source and header needs a .name, and zero in .reserved");
    if (!file->text)
        return cj_read_text_file(arena, file->name, text);
    /* As a C string, UTF-16 would end within its first character. */
    if (file->bytes == 0 &&
        (strncmp(file->text, "\xFF\xFE", 2) == 0 || strncmp(file->text, "\xFE\xFF", 2) == 0))
        return cj_fail(CJ_ERROR_INVALID,
                       "%s is UTF-16; give its size in bytes, or convert it to UTF-8", file->name);
    return cj_decode_text(arena, file->name, file->text,
                          file->bytes ? file->bytes : strlen(file->text), text);
}

/* Makes a header known to the compiler, unless that name is taken. */
static cj_status list(gatherer *g, const char *name, size_t length, const char *text) {
    if (cj_map_find(&g->listed, name, length) != CJ_NONE)
        return CJ_OK;
    cj_source *const source = g->source;
    const char *const copy = cj_arena_string(g->kept, name, length);
    source->headers =
        cj_arena_grow(g->kept, source->headers, source->header_count, sizeof *source->headers);
    if (!copy || !text || !source->headers)
        return cj_fail_memory();
    source->headers[source->header_count++] = (cj_header){copy, text};
    return cj_map_add(&g->listed, &g->scratch, copy, length, (uint32_t)source->header_count - 1);
}

static cj_status list_standard_headers(gatherer *g) {
    CJ_TRY(add_standard_headers(g->kept, g->source, &g->scratch, &g->standard));
    for (uint32_t i = 0; i < g->source->header_count; i++) {
        const char *const name = g->source->headers[i].name;
        CJ_TRY(cj_map_add(&g->listed, &g->scratch, name, strlen(name), i));
    }
    return CJ_OK;
}

static bool is_standard(const gatherer *g, const cj_mention *mention) {
    return cj_map_find(&g->standard, mention->start + 1, mention->length - 2) != CJ_NONE;
}

static cj_status count_bytes(gatherer *g, const input *file) {
    g->total_bytes += strlen(file->text);
    if (g->total_bytes > MAX_TOTAL_BYTES)
        return cj_fail(CJ_ERROR_LIMIT,
                       "with %s, the program's sources and headers are larger than %d MiB in all; "
                       "bind large tables as constants instead",
                       file->path, MAX_TOTAL_BYTES >> 20);
    return CJ_OK;
}

static cj_status add_input(gatherer *g, input header, cj_map *map, const char *key,
                           uint32_t *index) {
    if (g->input_count == MAX_HEADERS)
        return cj_fail(CJ_ERROR_LIMIT, "the program has more than %s headers",
                       cj_digits(MAX_HEADERS).text);
    CJ_TRY(count_bytes(g, &header));
    header.path = cj_arena_string(&g->scratch, header.path, strlen(header.path));
    key = cj_arena_string(&g->scratch, key, strlen(key));
    g->inputs = cj_arena_grow(&g->scratch, g->inputs, g->input_count, sizeof header);
    if (!header.path || !key || !g->inputs)
        return cj_fail_memory();
    *index = g->input_count++;
    g->inputs[*index] = header;
    return cj_map_add(map, &g->scratch, key, strlen(key), *index);
}

/* For a directive's string, where a quote or a newline would let a name become code. */
static void add_quoted(cj_text *out, const char *text) {
    cj_text_add(out, "\"");
    for (; *text; text++)
        cj_text_add_bytes(
            out, (unsigned char)*text < ' ' || *text == '"' || *text == '\\' ? "_" : text, 1);
    cj_text_add(out, "\"\n");
}

static cj_status open_header(gatherer *g, const char *path, uint32_t *index) {
    struct stat status;
    char real[PATH_MAX];
    if (stat(path, &status) != 0 || !realpath(path, real))
        return cj_fail_file("look for", path) == CJ_ERROR_NOT_FOUND ? CJ_OK : CJ_ERROR_UNAVAILABLE;
    if (!S_ISREG(status.st_mode))
        return CJ_OK;
    *index = cj_map_find(&g->on_disk, real, strlen(real));
    if (*index != CJ_NONE)
        return CJ_OK;
    input header = {.path = path, .on_disk = true};
    const cj_status read = cj_read_text_file(&g->scratch, path, &header.text);
    if (read == CJ_ERROR_MEMORY || read == CJ_ERROR_UNAVAILABLE)
        return read;
    if (read != CJ_OK) {
        /* It is an error only if the compiler does include it. */
        cj_text error = {.arena = &g->scratch};
        cj_text_add(&error, "#error ");
        add_quoted(&error, cj_error_message());
        CJ_TRY(cj_text_finish(&error, &header.text));
    }
    return add_input(g, header, &g->on_disk, real, index);
}

/* Takes `./` and `folder/../` out of a name, as no file system does it for one in memory. */
static void drop_dots(char *path) {
    char *out = path;
    for (const char *at = path; *at;) {
        const size_t length = strcspn(at, "/") + (at[strcspn(at, "/")] == '/');
        char *parent = out > path ? out - 1 : out;
        const bool goes_up = strncmp(at, "../", 3) == 0;
        while (goes_up && parent > path && parent[-1] != '/')
            parent--;
        if (goes_up && parent < out && strncmp(parent, "../", 3) != 0)
            out = parent;
        else if (strncmp(at, "./", 2) != 0)
            out = (char *)memmove(out, at, length) + length;
        at += length;
    }
    *out = '\0';
}

static cj_status try_folder(gatherer *g, const char *folder, size_t folder_length, bool on_disk,
                            const cj_mention *mention, uint32_t *index) {
    char path[PATH_MAX];
    const char *const name = mention->start + 1;
    const bool joins = folder_length > 0 && *name != '/';
    if (*index != CJ_NONE ||
        snprintf(path, sizeof path, "%.*s%s%.*s", joins ? (int)folder_length : 0, folder,
                 joins && folder[folder_length - 1] != '/' ? "/" : "", (int)mention->length - 2,
                 name) >= PATH_MAX)
        return CJ_OK;
    if (on_disk)
        return open_header(g, path, index);
    drop_dots(path);
    *index = cj_map_find(&g->in_memory, path, strlen(path));
    return CJ_OK;
}

/* Looks beside the file that names it, then in memory, then on the include paths. */
static cj_status resolve(gatherer *g, const input *from, const cj_mention *mention,
                         uint32_t *index) {
    *index = CJ_NONE;
    const bool quoted = *mention->start == '"';
    const char *const slash = strrchr(from->path, '/');
    if (quoted)
        CJ_TRY(try_folder(g, from->path, slash ? (size_t)(slash + 1 - from->path) : 0,
                          from->on_disk, mention, index));
    CJ_TRY(try_folder(g, "", 0, false, mention, index));
    /* The host's own <stdint.h> is of no use to NVRTC. */
    if (!quoted && is_standard(g, mention))
        return CJ_OK;
    if (mention->start[1] == '/')
        return try_folder(g, "", 0, true, mention, index);
    for (const char *const *folder = g->include_paths; *folder; folder++)
        CJ_TRY(try_folder(g, *folder, strlen(*folder), true, mention, index));
    return CJ_OK;
}

static cj_status note_macro(gatherer *g, const input *from, const cj_mention *mention) {
    g->has_computed |= mention->kind == CJ_MENTION_COMPUTED;
    if (mention->kind != CJ_MENTION_IN_MACRO)
        return CJ_OK;
    g->candidates =
        cj_arena_grow(&g->scratch, g->candidates, g->candidate_count, sizeof *g->candidates);
    if (!g->candidates)
        return cj_fail_memory();
    g->candidates[g->candidate_count++] = (candidate){*from, *mention};
    return CJ_OK;
}

/* An `index` of CJ_NONE means the standard header that is mentioned. */
static void add_new_name(cj_text *out, const cj_mention *mention, uint32_t index) {
    if (index != CJ_NONE)
        cj_text_printf(out, "\"" HEADER_NAME "\"", index);
    else
        cj_text_printf(out, "\"" CJ_STANDARD_PREFIX "%.*s\"", (int)mention->length - 2,
                       mention->start + 1);
}

static void note_text(gatherer *g, input file) {
    const char *const slash = strrchr(file.path, '/');
    cj_digest_text(&g->source->digest, file.text);
    cj_digest_text(&g->paths, file.path);
    cj_digest_text(&g->base_names, slash ? slash + 1 : file.path);
    g->shows_path |= strstr(file.text, "__FILE__") || strstr(file.text, "__builtin_FILE");
    for (const char *at = file.text; (at = strstr(at, "assert")); at++)
        g->shows_name |= at == file.text || at[-1] != '_';
}

static cj_status note_unresolved(gatherer *g, const cj_mention *mention) {
    cj_strings *const foreign = &g->source->foreign;
    g->has_unresolved = true;
    if (cj_is_toolkit_header(mention->start + 1))
        return CJ_OK;
    foreign->items = cj_arena_grow(g->kept, foreign->items, foreign->count, sizeof *foreign->items);
    if (!foreign->items || !(foreign->items[foreign->count++] =
                                 cj_arena_string(g->kept, mention->start + 1, mention->length - 2)))
        return cj_fail_memory();
    return CJ_OK;
}

/* Names count only where they reach the code, so that a cache can be made in one folder and used in
 * another. */
static void finish_digest(const gatherer *g) {
    cj_source *const source = g->source;
    if (g->shows_path || g->shows_name || source->has_lines)
        cj_digest_add(&source->digest, g->shows_path ? &g->paths : &g->base_names, sizeof g->paths);
    source->cacheable = !g->has_computed && !(g->has_unresolved && source->has_own_toolkit);
}

static cj_status note_include(gatherer *g, uint32_t index) {
    if (index == CJ_NONE)
        return CJ_OK;
    g->includes = cj_arena_grow(&g->scratch, g->includes, g->include_count, sizeof *g->includes);
    if (!g->includes)
        return cj_fail_memory();
    g->includes[g->include_count++] = index;
    return CJ_OK;
}

/* Only the shortest chain to each header counts, since guards may cut any other. The compiler
 * itself refuses a cycle that has no guard. */
static cj_status check_depth(gatherer *g, const input *sources) {
    const input **const queue =
        cj_arena_alloc(&g->scratch, g->input_count + 1, sizeof(const input *));
    if (!queue)
        return cj_fail_memory();
    queue[0] = sources;
    for (size_t done = 0, count = 1; done < count; done++)
        for (size_t i = queue[done]->first_include; i < queue[done]->end_include; i++) {
            input *const header = &g->inputs[g->includes[i]];
            if (header->depth > 0)
                continue;
            header->depth = queue[done]->depth + 1;
            if (header->depth > MAX_DEPTH)
                return cj_fail(
                    CJ_ERROR_LIMIT,
                    "%s is included more than %d levels deep; include it nearer to the source",
                    header->path, MAX_DEPTH);
            queue[count++] = header;
        }
    return CJ_OK;
}

static cj_status rewrite(gatherer *g, input file, cj_text *out) {
    note_text(g, file);
    cj_text_add(out, "#line 1 ");
    add_quoted(out, file.path);
    const char *copied = file.text;
    cj_mention mention;
    for (cj_mentions scan = {file.text, file.text}; cj_scan_next(&scan, &mention);) {
        uint32_t index = CJ_NONE;
        CJ_TRY(mention.kind == CJ_MENTION_INCLUDE ? resolve(g, &file, &mention, &index)
                                                  : note_macro(g, &file, &mention));
        cj_digest_number(&g->source->digest, index);
        if (index == CJ_NONE && !(mention.kind == CJ_MENTION_INCLUDE && is_standard(g, &mention))) {
            if (mention.kind == CJ_MENTION_INCLUDE)
                CJ_TRY(note_unresolved(g, &mention));
            continue;
        }
        cj_text_add_bytes(out, copied, (size_t)(mention.start - copied));
        add_new_name(out, &mention, index);
        copied = scan.at;
        CJ_TRY(note_include(g, index));
    }
    cj_text_add(out, copied);
    /* The blank line ends a last line that has a backslash and no newline. */
    cj_text_add(out, "\n\n");
    return CJ_OK;
}

static cj_status list_input(gatherer *g, uint32_t index) {
    char name[32];
    const int length = snprintf(name, sizeof name, HEADER_NAME, index);
    cj_text text = {.arena = &g->scratch};
    g->inputs[index].first_include = g->include_count;
    CJ_TRY(rewrite(g, g->inputs[index], &text));
    g->inputs[index].end_include = g->include_count;
    return list(g, name, (size_t)length,
                text.failed ? NULL : cj_arena_string(g->kept, text.data, text.length));
}

/* A macro's value cannot be rewritten, so the header is listed under the name as it stands. */
static cj_status list_candidate(gatherer *g, candidate named) {
    uint32_t index = CJ_NONE;
    CJ_TRY(resolve(g, &named.from, &named.mention, &index));
    if (index == CJ_NONE)
        return CJ_OK;
    const char *const text = cj_format(g->kept, "#include \"" HEADER_NAME "\"\n", index);
    const uint32_t taken =
        cj_map_find(&g->listed, named.mention.start + 1, named.mention.length - 2);
    if (text && taken != CJ_NONE && !is_standard(g, &named.mention) &&
        strcmp(g->source->headers[taken].text, text) != 0)
        g->source->headers[taken].text =
            "#error macros give this one name to two different headers; include them directly\n";
    return list(g, named.mention.start + 1, named.mention.length - 2, text);
}

static cj_status add_given_header(gatherer *g, const cj_file *file) {
    input header = {.path = file->name, .on_disk = file->text == NULL};
    CJ_TRY(load_file(&g->scratch, file, &header.text));
    char *const name = cj_arena_string(&g->scratch, file->name, strlen(file->name));
    char *const real = cj_arena_alloc(&g->scratch, PATH_MAX, 1);
    if (!name || !real)
        return cj_fail_memory();
    drop_dots(name);
    if (cj_map_find(&g->in_memory, name, strlen(name)) != CJ_NONE)
        return cj_fail(CJ_ERROR_INVALID, "two headers are named \"%s\"; keep one", name);
    uint32_t index = 0;
    CJ_TRY(add_input(g, header, &g->in_memory, name, &index));
    /* It is one header, for #pragma once, even if another finds it on disk. */
    if (header.on_disk && realpath(file->name, real) &&
        cj_map_find(&g->on_disk, real, strlen(real)) == CJ_NONE)
        return cj_map_add(&g->on_disk, &g->scratch, real, strlen(real), index);
    return CJ_OK;
}

static cj_status gather(gatherer *g, const cj_file *files, size_t file_count,
                        const cj_file *headers, size_t header_count) {
    CJ_TRY(list_standard_headers(g));
    cj_digest_number(&g->source->digest, file_count);
    for (size_t i = 0; i < header_count; i++)
        CJ_TRY(add_given_header(g, &headers[i]));
    cj_text joined = {.arena = g->kept};
    cj_text unused = {.arena = &g->scratch};
    CJ_TRY(rewrite(
        g, (input){.path = files->name, .text = g->source->defines, .on_disk = files->text == NULL},
        &unused));
    for (size_t i = 0; i < file_count; i++) {
        input file = {.path = files[i].name, .on_disk = files[i].text == NULL};
        CJ_TRY(load_file(&g->scratch, &files[i], &file.text));
        CJ_TRY(count_bytes(g, &file));
        CJ_TRY(rewrite(g, file, &joined));
    }
    const input sources = {.end_include = g->include_count};
    size_t candidates_done = 0;
    for (uint32_t done = 0;
         done < g->input_count || (g->has_computed && candidates_done < g->candidate_count);)
        CJ_TRY(done < g->input_count ? list_input(g, done++)
                                     : list_candidate(g, g->candidates[candidates_done++]));
    CJ_TRY(check_depth(g, &sources));
    finish_digest(g);
    return cj_text_finish(&joined, &g->source->text);
}

cj_status cj_gather_sources(cj_arena *arena, const cj_file *files, size_t file_count,
                            const cj_file *headers, size_t header_count,
                            const char *const *include_paths, cj_source *source) {
    gatherer g = {.kept = arena, .source = source, .include_paths = include_paths};
    const cj_status status = gather(&g, files, file_count, headers, header_count);
    cj_arena_free(&g.scratch);
    return status;
}
