/* A source and its headers, from their bytes to the text that the compiler gets. Form feeds part
 * the files. The same bytes are then read as options, one on each line. */
#include "base/base.h"
#include "cuda/cuda.h"
#include "fuzz.h"
#include "source/internal.h"

enum { FILES = 4, MOST_OPTIONS = 8 };

/* These keep the target off the disk. */
bool cj_is_toolkit_include(const char *folder) {
    (void)folder;
    return false;
}

bool cj_folder_holds(const char *folder, const char *file) {
    (void)folder, (void)file;
    return false;
}

bool cj_is_toolkit_header(const char *name) {
    return strncmp(name, "cuda", 4) == 0;
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* Returns null for what is not text. */
static const char *check_decoding(cj_arena *arena, const cj_file *file) {
    const char *text = NULL;
    const cj_status status = cj_decode_text(arena, file->name, file->text, file->bytes, &text);
    size_t plain = 0;
    while (plain < file->bytes &&
           (file->text[plain] == '\n' || (file->text[plain] >= ' ' && file->text[plain] <= '~')))
        plain++;
    if (status != CJ_OK) {
        REQUIRE(status == CJ_ERROR_INVALID && memchr(file->text, 0, file->bytes));
        return NULL;
    }
    REQUIRE(!strchr(text, '\r') && strlen(text) <= 2 * file->bytes);
    REQUIRE(plain < file->bytes || (strlen(text) == plain && memcmp(text, file->text, plain) == 0));
    return text;
}

/* Returns the number of names. An absolute path would be looked for on disk. */
static size_t check_mentions(const char *text, bool *absolute) {
    size_t count = 0;
    cj_mention m;
    const char *end = text;
    for (cj_mentions scan = {.at = text, .unclosed = text}; cj_scan_next(&scan, &m);
         end = scan.at) {
        REQUIRE(m.start > end && m.start + m.length == scan.at && !memchr(m.start, 0, m.length));
        REQUIRE(!m.word || (m.word >= end && m.word + m.word_length <= m.start));
        count += m.kind <= CJ_MENTION_IN_MACRO;
        if (m.kind > CJ_MENTION_IN_MACRO)
            continue;
        REQUIRE(m.length > 2);
        for (size_t i = 1; i < m.length; i++)
            REQUIRE(m.start[i] != '\n' || (m.start[i - 1] == '\\' && !m.always_counts));
        REQUIRE(*m.start == '<' ? scan.at[-1] == '>' : *m.start == '"' && scan.at[-1] == '"');
        *absolute |= m.start[1 + strspn(m.start + 1, "\\\n")] == '/';
    }
    return count;
}

static void check_declarations(const char *text) {
    size_t length = 0;
    cj_declarations scan = {.at = text};
    for (const char *name = NULL; (name = cj_scan_constant(&scan, &length));)
        REQUIRE(length > 0 && length == cj_identifier_length(name));
    size_t all = 0;
    size_t constant = 0;
    cj_scan_statics(text, "w", 1, &all, &constant);
    REQUIRE(constant <= all);
}

/* Messages give true line numbers only if the rewrite keeps every line. */
static void check_gathering(cj_arena *arena, const cj_file *files, size_t count, const char *text) {
    cj_source source = {.defines = ""};
    REQUIRE(cj_gather_sources(arena, files, 1, files + 1, count - 1, (cj_strings){0}, &source) ==
            CJ_OK);
    bool absolute = false;
    REQUIRE(count_lines(source.text) == count_lines(text) + 3);
    REQUIRE(check_mentions(source.text, &absolute) == check_mentions(text, &absolute));
    REQUIRE(source.header_count >= source.standard_count + count - 1);
    for (size_t i = source.standard_count; i < source.header_count; i++)
        for (size_t k = 0; k < i; k++)
            REQUIRE(strcmp(source.headers[i].name, source.headers[k].name) != 0);
}

static void check_files(cj_arena *arena, const char *input, size_t size) {
    cj_file files[FILES] = {
        {.name = "src/k.cu"}, {.name = "a.h"}, {.name = "src/./b.h"}, {.name = "../c.h"}};
    const char *texts[FILES];
    size_t count = 0;
    bool absolute = false;
    for (size_t at = 0; at < size && input[at] != '\f' && count < FILES; count++) {
        const char *const end = memchr(input + at, '\f', size - at);
        files[count].bytes = end ? (size_t)(end - input) - at : size - at;
        files[count].text = cj_arena_string(arena, input + at, files[count].bytes);
        at += files[count].bytes + 1;
        texts[count] = check_decoding(arena, &files[count]);
        if (!texts[count])
            return;
        REQUIRE(cj_trim_splices(arena, texts[count], &texts[count]) == CJ_OK);
        (void)check_mentions(texts[count], &absolute);
        check_declarations(texts[count]);
    }
    if (count > 0 && !absolute)
        check_gathering(arena, files, count, texts[0]);
}

/* No option may add a line of its own to the source, or choose the architecture. */
static void check_options(cj_arena *arena, const char *input) {
    const char *options[MOST_OPTIONS + 1] = {NULL};
    for (size_t i = 0; i < MOST_OPTIONS && *input; i++) {
        const size_t length = strcspn(input, "\n");
        options[i] = cj_arena_string(arena, input, length);
        input += length + (input[length] != '\0');
    }
    cj_source source = {0};
    cj_strings paths = {0};
    if (cj_copy_options(arena, &(cj_program_desc){.options = options}, 90, &source, &paths) !=
        CJ_OK)
        return;
    REQUIRE(!strchr(source.defines, '\r') && !strstr(source.defines, "\\\n"));
    for (const char *line = source.defines; *line; line = strchr(line, '\n') + 1)
        REQUIRE(strncmp(line, "#define ", 8) == 0 && cj_is_letter(line[8]));
    for (size_t i = 0; i < source.options.count; i++)
        REQUIRE(*source.options.items[i] == '-' &&
                strncmp(source.options.items[i], "-arch=", 6) != 0);
}

void fuzz(cj_arena *arena, const char *input, size_t size) {
    check_files(arena, input, size);
    check_options(arena, input);
}
