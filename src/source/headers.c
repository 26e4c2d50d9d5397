/* Reads all of a program's headers, once. Each gets a name of its own in memory, and the #include
 * lines that resolve to it are rewritten to that name, so the compiler opens none of them itself.
 * What does not resolve is left to the stand-ins and the toolkit. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "source/internal.h"

/* ---- Reading ---- */

/* NVRTC looks beside a header, which for a bare name is in the working directory. Nothing can be
 * beside a name in this folder. For nvcc, headers are files in a folder of their own. */
#define NO_FOLDER "/dev/null/"
#define HEADER_NAME "%sconstjit header %u"
#define ONCE_NAME "CJ_ONCE_%u_"

enum { MAX_HEADERS = 10000, MAX_DEPTH = 256, MAX_TOTAL_BYTES = 128 << 20, MOST_MACROS = 64 };

/* Headers are looked for in these places in turn. Each include path is one. */
enum { BESIDE, IN_MEMORY, FIRST_PATH };

/* One file, however many paths lead to it. */
typedef struct contents {
    const char *given, *text; /* before and after cj_trim_splices() */
    cj_mention *mentions;
    const char **names; /* of the mentions; null where one has none */
    size_t count;
    bool has_next, has_once_operator;
    uint32_t number, first_input; /* among the headers' files, and the inputs; else CJ_NONE */
    bool has_more_inputs;
} contents;

/* A file in one setting. What its mentions find depends on the folder that it was reached in, which
 * a link changes, and for #include_next on the place where it was found. */
typedef struct input {
    contents *file;
    const char *path; /* as messages show it */
    bool on_disk;
    uint32_t next_place; /* where #include_next starts */
    uint32_t *targets;   /* for each mention, an input or CJ_NONE */
    uint32_t depth;      /* of the shortest chain from a source, once that is known */
} input;

typedef struct gatherer {
    cj_arena *kept, scratch;
    cj_source *source;
    bool for_nvcc;
    const char *folder; /* in a HEADER_NAME */
    cj_strings include_paths;
    input *roots, *inputs; /* the defines and then the sources; the headers */
    size_t root_count;
    uint32_t input_count, file_count;
    /* Inputs by name, by real path and by setting; the compiler's headers by their names. */
    cj_map in_memory, on_disk, settings, listed;
    cj_map standard;
    size_t total_bytes;
    bool has_computed, has_question, has_unresolved, reads_libcu;
    cj_names_seen names;
    bool settings_matter;        /* some file finds other headers in one setting than in another */
    cj_digest paths, base_names; /* of the files */
    bool shows_path, shows_name;
} gatherer;

static bool is_on_disk(const cj_file *file) {
    return !file->text || file->reserved == CJ_WAS_READ;
}

static cj_status load_file(cj_arena *arena, const cj_file *file, const char **text) {
    if (!file->name || !*file->name || (file->reserved & ~CJ_WAS_READ))
        return cj_fail(
            CJ_ERROR_INVALID,
            "each source and header needs a .name, and zero or CJ_WAS_READ in .reserved");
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
    if (g->for_nvcc)
        return CJ_OK;
    CJ_TRY(cj_add_standard_headers(g->kept, g->source, &g->scratch, &g->standard));
    for (uint32_t i = 0; i < g->source->header_count; i++) {
        const char *const name = g->source->headers[i].name;
        CJ_TRY(cj_map_add(&g->listed, &g->scratch, name, strlen(name), i));
    }
    return CJ_OK;
}

static bool is_standard(const gatherer *g, const char *name) {
    return cj_map_find(&g->standard, name, strlen(name)) != CJ_NONE;
}

/* Such a stand-in only adds to the toolkit's header of its name, and ranks as that does. */
static bool is_wrapper(const char *name) {
    return cj_starts_with(name, "cuda/");
}

/* Without its quotes or brackets, and its line splices. */
static const char *copy_name(cj_arena *arena, const cj_mention *mention) {
    char *const name = cj_arena_alloc(arena, mention->length, 1);
    for (size_t i = 1, length = 0; name && i < mention->length - 1; i++)
        if (mention->start[i] != '\n' && mention->start[i + 1] != '\n')
            name[length++] = mention->start[i];
    return name;
}

static cj_status add_mention(gatherer *g, contents *file, const cj_mention *mention) {
    const bool has_name = mention->kind < CJ_MENTION_COMPUTED;
    const char *const name = has_name ? copy_name(&g->scratch, mention) : NULL;
    file->mentions = cj_arena_grow(&g->scratch, file->mentions, file->count, sizeof *mention);
    file->names = cj_arena_grow(&g->scratch, file->names, file->count, sizeof name);
    if ((has_name && !name) || !file->mentions || !file->names)
        return cj_fail_memory();
    file->names[file->count] = name;
    file->mentions[file->count++] = *mention;
    file->has_next |= mention->word != NULL;
    file->has_once_operator |= mention->kind == CJ_MENTION_ONCE_OPERATOR;
    g->has_computed |= mention->kind == CJ_MENTION_COMPUTED;
    g->has_question |= mention->kind == CJ_MENTION_QUESTION;
    return CJ_OK;
}

static cj_status scan_text(gatherer *g, const char *text, contents **result) {
    contents *const file = *result = cj_arena_alloc(&g->scratch, 1, sizeof *file);
    if (!file)
        return cj_fail_memory();
    *file = (contents){.given = text, .number = CJ_NONE, .first_input = CJ_NONE};
    CJ_TRY(cj_trim_splices(&g->scratch, text, &file->text));
    cj_mention mention;
    for (cj_mentions scan = {.at = file->text, .unclosed = file->text};
         cj_scan_next(&scan, &mention);)
        CJ_TRY(add_mention(g, file, &mention));
    return CJ_OK;
}

static cj_status scan_given(gatherer *g, const cj_file *file, input *result) {
    const char *text = NULL;
    CJ_TRY(load_file(&g->scratch, file, &text));
    *result = (input){.path = file->name, .on_disk = is_on_disk(file)};
    return scan_text(g, text, &result->file);
}

static cj_status count_bytes(gatherer *g, const input *in) {
    g->total_bytes += strlen(in->file->given);
    if (g->total_bytes > MAX_TOTAL_BYTES)
        return cj_fail(CJ_ERROR_LIMIT,
                       "with %s, the program's sources and headers are larger than %d MiB in all; "
                       "bind large tables as constants instead",
                       in->path, MAX_TOTAL_BYTES >> 20);
    return CJ_OK;
}

/* Keeps a copy of the key. One that is there already keeps its index. */
static cj_status add_key(gatherer *g, cj_map *map, const void *key, size_t length, uint32_t index) {
    if (cj_map_find(map, key, length) != CJ_NONE)
        return CJ_OK;
    const char *const copy = cj_arena_string(&g->scratch, key, length);
    return copy ? cj_map_add(map, &g->scratch, copy, length, index) : cj_fail_memory();
}

static cj_status add_input(gatherer *g, input header, uint32_t *index) {
    contents *const file = header.file;
    file->has_more_inputs = file->number != CJ_NONE;
    if (!file->has_more_inputs) {
        file->number = g->file_count++;
        file->first_input = g->input_count;
    }
    if (g->file_count > MAX_HEADERS)
        return cj_fail(CJ_ERROR_LIMIT, "the program has more than %s headers",
                       cj_digits(MAX_HEADERS).text);
    CJ_TRY(count_bytes(g, &header));
    header.path = cj_arena_string(&g->scratch, header.path, strlen(header.path));
    g->inputs = cj_arena_grow(&g->scratch, g->inputs, g->input_count, sizeof header);
    if (!header.path || !g->inputs)
        return cj_fail_memory();
    *index = g->input_count++;
    g->inputs[*index] = header;
    return CJ_OK;
}

/* For a directive's string, where a quote or a newline would let a name become code. */
static void add_quoted(cj_text *out, const char *text) {
    cj_text_add(out, "\"");
    for (; *text; text++)
        cj_text_add_bytes(
            out, (unsigned char)*text < ' ' || *text == '"' || *text == '\\' ? "_" : text, 1);
    cj_text_add(out, "\"\n");
}

static cj_status read_header(gatherer *g, const char *path, contents **file) {
    const char *text = NULL;
    const cj_status read = cj_read_text_file(&g->scratch, path, &text);
    if (read == CJ_ERROR_MEMORY || read == CJ_ERROR_UNAVAILABLE)
        return read;
    if (read != CJ_OK) {
        /* It is an error only if the compiler does include it. */
        cj_text error = {.arena = &g->scratch};
        cj_text_add(&error, "#error ");
        add_quoted(&error, cj_error_message());
        CJ_TRY(cj_text_finish(&error, &text));
    }
    return scan_text(g, text, file);
}

/* ---- Finding ---- */

/* After a call that set errno. A path that leads nowhere is no failure. */
static cj_status fail_unless_absent(const char *path) {
    return cj_fail_file("look for", path) == CJ_ERROR_NOT_FOUND ? CJ_OK : CJ_ERROR_UNAVAILABLE;
}

/* With its last slash. */
static size_t folder_length(const char *path) {
    const char *const slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Gives the input for a header on disk, which is new only if its setting is. */
CJ_OWN_FRAME static cj_status find_setting(gatherer *g, input header, const char *real,
                                           uint32_t *index) {
    char folder[PATH_MAX];
    struct stat status;
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(header.path), header.path);
    if (stat(folder, &status) != 0)
        return cj_fail_file("look for", folder);
    uint64_t key[] = {header.file->number, status.st_dev, status.st_ino,
                      header.file->has_next ? header.next_place : 0};
    *index = cj_map_find(&g->settings, (const char *)key, sizeof key);
    if (*index != CJ_NONE)
        return CJ_OK;
    CJ_TRY(add_input(g, header, index));
    key[0] = header.file->number;
    CJ_TRY(add_key(g, &g->on_disk, real, strlen(real), *index));
    return add_key(g, &g->settings, key, sizeof key, *index);
}

static cj_status open_header(gatherer *g, input header, uint32_t *index) {
    struct stat status;
    char real[PATH_MAX];
    if (stat(header.path, &status) != 0 || !realpath(header.path, real))
        return fail_unless_absent(header.path);
    if (!S_ISREG(status.st_mode))
        return CJ_OK;
    const uint32_t known = cj_map_find(&g->on_disk, real, strlen(real));
    if (known != CJ_NONE)
        header.file = g->inputs[known].file;
    else
        CJ_TRY(read_header(g, header.path, &header.file));
    return find_setting(g, header, real, index);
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

/* A name to look for, and the input that has been found for it. */
typedef struct search {
    const char *name;
    uint32_t found;
} search;

static cj_status try_folder(gatherer *g, search *s, const char *folder, size_t length, bool on_disk,
                            uint32_t place) {
    char path[PATH_MAX];
    const bool is_whole = *s->name == '/';
    const bool joins = length > 0 && !is_whole;
    if (s->found != CJ_NONE ||
        snprintf(path, sizeof path, "%.*s%s%s", joins ? (int)length : 0, folder,
                 joins && folder[length - 1] != '/' ? "/" : "", s->name) >= PATH_MAX)
        return CJ_OK;
    if (on_disk)
        return open_header(
            g, (input){.path = path, .on_disk = true, .next_place = is_whole ? BESIDE : place + 1},
            &s->found);
    drop_dots(path);
    s->found = cj_map_find(&g->in_memory, path, strlen(path));
    return CJ_OK;
}

/* Looks beside the file that names it, then in memory, then on the include paths. */
static cj_status look_for(gatherer *g, const input *from, const cj_mention *mention, search *s) {
    const bool quoted = *mention->start == '"';
    const uint32_t first = mention->word ? from->next_place : BESIDE;
    if (quoted && first == BESIDE)
        CJ_TRY(try_folder(g, s, from->path, folder_length(from->path), from->on_disk, BESIDE));
    if (first <= IN_MEMORY)
        CJ_TRY(try_folder(g, s, "", 0, false, IN_MEMORY));
    /* The host's own <stdint.h> is of no use to NVRTC. */
    if (!quoted && is_standard(g, s->name) && !is_wrapper(s->name))
        return CJ_OK;
    if (*s->name == '/')
        return try_folder(g, s, "", 0, true, BESIDE);
    for (uint32_t i = first > FIRST_PATH ? first - FIRST_PATH : 0; i < g->include_paths.count;
         i++) {
        const char *const folder = g->include_paths.items[i];
        CJ_TRY(try_folder(g, s, folder, strlen(folder), true, FIRST_PATH + i));
    }
    /* Last, a header's quoted name is looked for in the working directory, as NVRTC itself would.
     */
    const bool is_header = from->file->number != CJ_NONE;
    if (is_header && !g->for_nvcc && quoted && !mention->word && !is_standard(g, s->name) &&
        !cj_is_toolkit_header(s->name))
        return try_folder(g, s, "", 0, true, FIRST_PATH + (uint32_t)g->include_paths.count);
    return CJ_OK;
}

static cj_status resolve(gatherer *g, input from, bool macros) {
    for (size_t i = 0; i < from.file->count; i++) {
        const cj_mention *const mention = &from.file->mentions[i];
        search s = {from.file->names[i], CJ_NONE};
        if (s.name && (mention->kind == CJ_MENTION_IN_MACRO) == macros)
            CJ_TRY(look_for(g, &from, mention, &s));
        if (!macros || s.found != CJ_NONE)
            from.targets[i] = s.found;
    }
    return CJ_OK;
}

/* The roots and then the headers. The pointer lasts until an input is added. */
static input *input_at(const gatherer *g, size_t i) {
    return i < g->root_count ? &g->roots[i] : &g->inputs[i - g->root_count];
}

static size_t count_all(const gatherer *g) {
    return g->root_count + g->input_count;
}

/* A name in a macro's value is looked for only if some #include or __has_include takes a macro. */
static cj_status resolve_all(gatherer *g) {
    for (size_t done = 0, macros_done = 0;;)
        if (done < count_all(g)) {
            input *const in = input_at(g, done++);
            in->targets = cj_arena_alloc(&g->scratch, in->file->count + 1, sizeof *in->targets);
            CJ_TRY(in->targets ? resolve(g, *in, false) : cj_fail_memory());
        } else if (macros_done < done && (g->has_computed || g->has_question)) {
            CJ_TRY(resolve(g, *input_at(g, macros_done++), true));
        } else {
            return CJ_OK;
        }
}

/* Only the shortest chain to each header counts, since guards may cut any other. The compiler
 * itself refuses a cycle that has no guard. */
static cj_status check_depth(gatherer *g) {
    const input **const queue = cj_arena_alloc(&g->scratch, count_all(g), sizeof(const input *));
    if (!queue)
        return cj_fail_memory();
    size_t count = 0;
    for (; count < g->root_count; count++)
        queue[count] = &g->roots[count];
    for (size_t done = 0; done < count; done++)
        for (size_t i = 0; i < queue[done]->file->count; i++) {
            const uint32_t target = queue[done]->targets[i];
            if (target == CJ_NONE || g->inputs[target].depth > 0)
                continue;
            input *const header = &g->inputs[target];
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

/* ---- Digesting and writing ---- */

/* The number in a header's HEADER_NAME. Unless settings matter, a file's inputs are one header. */
static uint32_t header_number(const gatherer *g, uint32_t index) {
    return index == CJ_NONE || g->settings_matter ? index : g->inputs[index].file->number;
}

static bool find_whether_settings_matter(const gatherer *g) {
    for (const input *in = g->inputs; in < g->inputs + g->input_count; in++)
        for (size_t i = 0; i < in->file->count; i++)
            if (header_number(g, in->targets[i]) !=
                header_number(g, g->inputs[in->file->first_input].targets[i]))
                return true;
    return false;
}

static void note_text(gatherer *g, const input *in) {
    const char *const text = in->file->given;
    cj_digest_text(&g->source->digest, text);
    cj_digest_text(&g->paths, in->path);
    cj_digest_text(&g->base_names, in->path + folder_length(in->path));
    g->shows_path |= strstr(text, "__FILE__") || strstr(text, "__builtin_FILE");
    for (const char *at = text; (at = strstr(at, "assert")); at++)
        g->shows_name |= at == text || at[-1] != '_';
    cj_note_names(text, &g->names, g->source);
}

static void note_targets(gatherer *g, const input *in) {
    cj_digest *const digest = &g->source->digest;
    for (size_t i = 0; i < in->file->count; i++) {
        const uint64_t pair[] = {i, header_number(g, in->targets[i])};
        if (in->file->mentions[i].always_counts)
            cj_digest_number(digest, pair[1]);
        else if (in->targets[i] != CJ_NONE)
            cj_digest_add(digest, pair, sizeof pair);
    }
    /* To #pragma once, one file in two settings is not two files. */
    if (g->settings_matter)
        cj_digest_number(digest, in->file->number);
}

/* For an include that finds none of the program's headers. */
static cj_status note_outside(gatherer *g, const char *name) {
    const uint32_t standard = cj_map_find(&g->standard, name, strlen(name));
    g->reads_libcu |= standard != 0;
    g->source->reads_thrust_complex |= strcmp(name, "thrust/complex.h") == 0;
    g->has_unresolved |= standard == CJ_NONE || is_wrapper(name);
    if (standard != CJ_NONE || g->for_nvcc || cj_is_toolkit_header(name))
        return CJ_OK;
    return cj_strings_add(g->kept, &g->source->foreign,
                          cj_arena_string(g->kept, name, strlen(name)));
}

/* Whether each definition of the macro is a header's name, or another such macro. Then all that it
 * can lead to has been looked for. `*budget` bounds the work. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool names_headers(const gatherer *g, const char *macro, int *budget) {
    const size_t length = cj_identifier_length(macro);
    bool defined = false;
    if (--*budget < 0)
        return false;
    for (size_t i = 0; i < count_all(g); i++)
        for (const char *at = input_at(g, i)->file->text, *value = NULL;
             (value = cj_scan_definition(&at, macro, length)); defined = true)
            if (*value != '"' && *value != '<' &&
                !(cj_is_letter(*value) && names_headers(g, value, budget)))
                return false;
    return defined;
}

static bool knows_computed(const gatherer *g) {
    int budget = MOST_MACROS;
    for (size_t i = 0; g->has_computed && i < count_all(g); i++) {
        const contents *const file = input_at(g, i)->file;
        for (const cj_mention *m = file->mentions; m < file->mentions + file->count; m++)
            if (m->kind == CJ_MENTION_COMPUTED && !names_headers(g, m->start, &budget))
                return false;
    }
    return true;
}

/* Names count only where they reach the code, so that a cache can be made in one folder and used in
 * another. */
static void finish_digest(const gatherer *g) {
    cj_source *const source = g->source;
    if (g->shows_path || g->shows_name || source->has_lines || source->checked)
        cj_digest_add(&source->digest, g->shows_path ? &g->paths : &g->base_names, sizeof g->paths);
    /* nvcc lists all that it reads. */
    source->cacheable =
        g->for_nvcc || (knows_computed(g) && !(g->has_unresolved && source->has_own_toolkit));
    source->reads_toolkit = g->reads_libcu || g->has_computed;
}

/* A macro's value cannot be rewritten, so the header is listed under the name as it stands. */
static cj_status list_for_macro(gatherer *g, const char *name, uint32_t number) {
    const char *const text =
        cj_format(g->kept, "#include \"" HEADER_NAME "\"\n", g->folder, number);
    const uint32_t taken = cj_map_find(&g->listed, name, strlen(name));
    if (text && taken != CJ_NONE && !is_standard(g, name) &&
        strcmp(g->source->headers[taken].text, text) != 0)
        g->source->headers[taken].text =
            "#error macros give this one name to two different headers; include them directly\n";
    return list(g, name, strlen(name), text);
}

typedef struct writer {
    cj_text *out;
    const char *copied; /* how far the file's text is dealt with */
} writer;

/* Copies up to a part of the text, and leaves that out for the caller to replace. Splices keep the
 * later lines' numbers. */
static cj_text *replace(writer *w, const char *start, size_t length) {
    cj_text_add_bytes(w->out, w->copied, (size_t)(start - w->copied));
    for (w->copied = start; w->copied < start + length; w->copied++)
        if (*w->copied == '\n')
            cj_text_add(w->out, "\\\n");
    return w->out;
}

/* The compiler sees each setting of a file as another file, so a guard does for #pragma once. */
static bool needs_guard(const gatherer *g, const contents *file) {
    return g->settings_matter && file->has_more_inputs;
}

static cj_status rewrite_mention(gatherer *g, const input *in, size_t i, writer *w) {
    const cj_mention *const m = &in->file->mentions[i];
    const char *const name = in->file->names[i];
    const uint32_t number = header_number(g, in->targets[i]);
    /* The compiler knows of no places in memory. For a macro it would find the first header of that
     * name, so it gets a word that it refuses. */
    if (m->word)
        cj_text_add(replace(w, m->word, m->word_length), !name
                                                             ? "cj_write_out_the_next_headers_name"
                                                         : *m->word == '_' ? "__has_include"
                                                                           : "include");
    if (m->kind == CJ_MENTION_ONCE && needs_guard(g, in->file))
        cj_text_printf(replace(w, m->start, m->length), "define " ONCE_NAME, in->file->number);
    if (m->kind == CJ_MENTION_COMPUTED && g->for_nvcc && in->on_disk)
        return cj_strings_add(g->kept, &g->source->quote_folders,
                              cj_whole_path(g->kept, in->path, folder_length(in->path)));
    if (!name)
        return CJ_OK;
    if (m->kind == CJ_MENTION_IN_MACRO && number != CJ_NONE)
        return list_for_macro(g, name, number);
    if (m->kind == CJ_MENTION_IN_MACRO)
        return g->has_computed ? note_outside(g, name) : CJ_OK;
    if (number != CJ_NONE)
        cj_text_printf(replace(w, m->start, m->length), "\"" HEADER_NAME "\"", g->folder, number);
    else if (is_standard(g, name))
        cj_text_printf(replace(w, m->start, m->length), "\"" CJ_STANDARD_PREFIX "%s\"", name);
    return number == CJ_NONE && m->kind == CJ_MENTION_INCLUDE ? note_outside(g, name) : CJ_OK;
}

static cj_status rewrite(gatherer *g, const input *in, cj_text *out) {
    const contents *const file = in->file;
    note_text(g, in);
    note_targets(g, in);
    if (needs_guard(g, file))
        cj_text_printf(out, "#ifndef " ONCE_NAME "\n", file->number);
    if (needs_guard(g, file) && file->has_once_operator)
        cj_text_printf(out, "#define " ONCE_NAME "\n", file->number);
    cj_text_add(out, "#line 1 ");
    add_quoted(out, in->path);
    writer w = {out, file->text};
    for (size_t i = 0; i < file->count; i++)
        CJ_TRY(rewrite_mention(g, in, i, &w));
    cj_text_add(out, w.copied);
    /* The blank line ends a last line that has a backslash and no newline. */
    cj_text_add(out, needs_guard(g, file) ? "\n\n#endif\n" : "\n\n");
    return CJ_OK;
}

static cj_status list_input(gatherer *g, uint32_t index) {
    if (!g->settings_matter && g->inputs[index].file->first_input != index)
        return CJ_OK;
    char name[sizeof NO_FOLDER HEADER_NAME + 10];
    const int length = snprintf(name, sizeof name, HEADER_NAME, g->folder, header_number(g, index));
    cj_text text = {.arena = &g->scratch};
    CJ_TRY(rewrite(g, &g->inputs[index], &text));
    return list(g, name, (size_t)length,
                text.failed ? NULL : cj_arena_string(g->kept, text.data, text.length));
}

static cj_status write_all(gatherer *g) {
    cj_text unused = {.arena = &g->scratch};
    cj_text joined = {.arena = g->kept};
    g->settings_matter = find_whether_settings_matter(g);
    cj_digest_number(&g->source->digest, g->root_count - 1);
    for (size_t i = 0; i < g->root_count; i++)
        CJ_TRY(rewrite(g, &g->roots[i], i == 0 ? &unused : &joined));
    for (uint32_t i = 0; i < g->input_count; i++)
        CJ_TRY(list_input(g, i));
    finish_digest(g);
    CJ_TRY(cj_inform_stand_ins(g->kept, &g->names, g->reads_libcu, g->source));
    CJ_TRY(cj_text_finish(&joined, &g->source->text));
    /* These could put a header of the user's, which may change, among the toolkit's. */
    const bool is_mixed = g->has_computed || g->has_question || g->source->has_own_toolkit;
    return is_mixed || g->for_nvcc ? CJ_OK : cj_find_opening(g->kept, g->source, &g->listed);
}

/* ---- The steps ---- */

/* A folder that is named twice counts where it is first, as #include_next shows. */
static cj_status add_include_path(gatherer *g, cj_map *seen, const char *folder) {
    struct stat status;
    if (stat(folder, &status) != 0)
        return fail_unless_absent(folder);
    const uint64_t key[] = {status.st_dev, status.st_ino};
    if (cj_map_find(seen, (const char *)key, sizeof key) != CJ_NONE)
        return CJ_OK;
    CJ_TRY(cj_strings_add(&g->scratch, &g->include_paths, folder));
    return add_key(g, seen, key, sizeof key, 0);
}

static cj_status add_given_header(gatherer *g, const cj_file *file) {
    input header;
    CJ_TRY(scan_given(g, file, &header));
    header.next_place = IN_MEMORY + 1;
    char *const name = cj_arena_string(&g->scratch, file->name, strlen(file->name));
    char *const real = cj_arena_alloc(&g->scratch, header.on_disk ? PATH_MAX : 1, 1);
    if (!name || !real)
        return cj_fail_memory();
    drop_dots(name);
    if (cj_map_find(&g->in_memory, name, strlen(name)) != CJ_NONE)
        return cj_fail(CJ_ERROR_INVALID, "two headers are named \"%s\"; keep one", name);
    uint32_t index = 0;
    /* It is one header, for #pragma once, even if another finds it on disk. */
    CJ_TRY(header.on_disk && realpath(file->name, real) ? find_setting(g, header, real, &index)
                                                        : add_input(g, header, &index));
    return cj_map_add(&g->in_memory, &g->scratch, name, strlen(name), index);
}

static cj_status add_roots(gatherer *g, const cj_file *files, size_t file_count) {
    g->root_count = file_count + 1;
    g->roots = cj_arena_alloc(&g->scratch, g->root_count, sizeof *g->roots);
    if (!g->roots)
        return cj_fail_memory();
    g->roots[0] = (input){.path = files->name, .on_disk = is_on_disk(files)};
    CJ_TRY(scan_text(g, g->source->defines, &g->roots[0].file));
    for (size_t i = 0; i < file_count; i++) {
        CJ_TRY(scan_given(g, &files[i], &g->roots[i + 1]));
        CJ_TRY(count_bytes(g, &g->roots[i + 1]));
    }
    return CJ_OK;
}

static cj_status gather(gatherer *g, const cj_file *files, size_t file_count,
                        const cj_file *headers, size_t header_count, cj_strings include_paths) {
    CJ_TRY(list_standard_headers(g));
    cj_map seen = {0};
    for (size_t i = 0; i < include_paths.count; i++)
        CJ_TRY(add_include_path(g, &seen, include_paths.items[i]));
    for (size_t i = 0; i < header_count; i++)
        CJ_TRY(add_given_header(g, &headers[i]));
    CJ_TRY(add_roots(g, files, file_count));
    CJ_TRY(resolve_all(g));
    CJ_TRY(check_depth(g));
    return write_all(g);
}

cj_status cj_gather_sources(cj_arena *arena, const cj_file *files, size_t file_count,
                            const cj_file *headers, size_t header_count, cj_strings include_paths,
                            cj_source *source) {
    const bool for_nvcc = source->compiler == CJ_COMPILER_NVCC;
    gatherer g = {
        .kept = arena, .source = source, .for_nvcc = for_nvcc, .folder = for_nvcc ? "" : NO_FOLDER};
    const cj_status status = gather(&g, files, file_count, headers, header_count, include_paths);
    cj_arena_free(&g.scratch);
    return status;
}
