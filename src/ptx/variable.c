/* Declarations and initialisers of PTX variables and parameters. */
#include "ptx/internal.h"

/* Far above any real variable, and far below overflow. */
#define MAX_BYTES (UINT64_C(1) << 40)
enum { MAX_ALIGNMENT = 1 << 30, MOST_DIMENSIONS = 16 };

const cj_token *cj_ptx_skip_parentheses(const cj_token *token, const cj_token *end) {
    int depth = 0;
    do {
        depth += cj_token_is(token, "(") - cj_token_is(token, ")");
        token++;
    } while (token < end && depth > 0);
    return token;
}

static bool take(const cj_token **at, const char *text) {
    const bool found = cj_token_is(*at, text);
    *at += found;
    return found;
}

static bool read_integer(const cj_token **at, uint64_t *integer) {
    cj_number number;
    const bool valid = cj_ptx_evaluate(at, &number) && cj_is_integer(number);
    *integer = number.bits;
    return valid;
}

/* ---- Initialisers ---- */

/* The extents of a variable's dimensions, and then of its vector. The first is 0 if it is open. */
typedef struct shape {
    uint64_t extents[MOST_DIMENSIONS + 1];
    size_t count;
} shape;

typedef struct filler {
    const cj_token *at;
    const cj_variable *variable;
    unsigned char *out;
    size_t size, offset;
    bool has_address;
} filler;

/* `name` or `generic(name)`, and perhaps an offset. */
static bool read_address(filler *f) {
    const bool generic = cj_token_is(f->at, "generic") && cj_token_is(f->at + 1, "(");
    uint64_t offset = 0;
    f->at += generic ? 2 : 0;
    if (!cj_token_is_name(f->at))
        return false;
    f->at++;
    f->has_address = true;
    return (!generic || take(&f->at, ")")) && (!take(&f->at, "+") || read_integer(&f->at, &offset));
}

static bool starts_address(const cj_token *token) {
    return cj_token_is_name(token) && !cj_token_is(token, "WARP_SZ");
}

/* 0xFF00(x) is the second byte of x. */
static bool read_masked(filler *f, uint64_t *bits) {
    uint64_t mask = 0;
    if (!cj_token_bits(f->at, &mask) || mask == 0)
        return false;
    f->at += 2;
    const bool valid = starts_address(f->at) ? read_address(f) : read_integer(&f->at, bits);
    *bits = (*bits & mask) >> __builtin_ctzll(mask);
    return valid && take(&f->at, ")");
}

static bool read_number(filler *f, uint64_t *bits) {
    const cj_variable *const variable = f->variable;
    cj_number number;
    if (!cj_ptx_evaluate(&f->at, &number))
        return false;
    *bits = number.bits;
    if (cj_is_integer(number))
        return variable->scalar_class != 'f';
    if (number.type == CJ_NUMBER_DOUBLE && variable->scalar_bytes == sizeof(float)) {
        double real = 0;
        memcpy(&real, bits, sizeof real);
        memcpy(bits, &(float){(float)real}, sizeof(float));
    }
    return strchr("bf", variable->scalar_class) && variable->scalar_bytes >= sizeof(float);
}

static bool read_scalar(filler *f) {
    uint64_t bits = 0;
    const bool masked = f->at->kind == CJ_TOKEN_NUMBER && *f->at[1].text == '(';
    if (!(masked                  ? read_masked(f, &bits)
          : starts_address(f->at) ? read_address(f)
                                  : read_number(f, &bits)))
        return false;
    for (size_t i = 0; i < f->variable->scalar_bytes; i++, f->offset++, bits >>= 8)
        if (f->offset < f->size)
            f->out[f->offset] = (unsigned char)bits;
    return true;
}

/* The assembler lays the numbers end to end, even after a row that is short. Gives the number of
 * items in this list. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each dimension */
static bool read_list(filler *f, const shape *s, size_t level, uint64_t *count) {
    *count = 0;
    if (level == s->count)
        return read_scalar(f);
    if (!take(&f->at, "{"))
        return false;
    for (uint64_t inner = 0; !take(&f->at, "}"); ++*count)
        if ((*count > 0 && !take(&f->at, ",")) || !read_list(f, s, level + 1, &inner))
            return false;
    return *count <= s->extents[level] || s->extents[level] == 0;
}

/* Reads from just after the name. */
static bool read_shape(const cj_token **at, size_t lanes, shape *s) {
    for (s->count = 0; take(at, "["); s->count++) {
        s->extents[s->count] = 0;
        if (s->count == MOST_DIMENSIONS ||
            !(take(at, "]") || (read_integer(at, &s->extents[s->count]) && take(at, "]"))) ||
            (s->count > 0 && s->extents[s->count] == 0))
            return false;
    }
    if (lanes > 1)
        s->extents[s->count++] = lanes;
    return true;
}

void cj_ptx_initial_bytes(const cj_symbol *symbol, void *bytes, size_t size) {
    const cj_variable *const variable = &symbol->variable;
    filler f = {variable->initialiser, variable, memset(bytes, 0, size), size, 0, false};
    const cj_token *brackets = variable->name + 1;
    shape s;
    uint64_t count = 0;
    if (f.at && read_shape(&brackets, variable->lanes, &s))
        (void)read_list(&f, &s, 0, &count);
}

uint32_t cj_ptx_pointee(const cj_symbol *symbol) {
    for (const cj_token *token = symbol->variable.initialiser;
         symbol->variable.has_address && token < symbol->end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL)
            return token->index;
    return CJ_NONE;
}

/* ---- Declarations ---- */

/* The size that a directive such as .f32 stands for, or 0 if it is not a type. */
static size_t type_bytes(const cj_token *token) {
    static const char *const types[] = {" .b8 .s8 .u8 ", " .b16 .s16 .u16 .f16 ",
                                        " .b32 .s32 .u32 .f32 .f16x2 ", " .b64 .s64 .u64 .f64 ",
                                        " .b128 "};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (cj_token_among(token, types[i]))
            return (size_t)1 << i;
    return 0;
}

static bool read_alignment(const cj_token **at, size_t *alignment) {
    uint64_t number = 0;
    const bool valid = read_integer(at, &number) && number > 0 && number <= MAX_ALIGNMENT &&
                       (number & (number - 1)) == 0;
    *alignment = number > *alignment ? number : *alignment;
    return valid;
}

bool cj_ptx_read_type(const cj_token **cursor, const cj_token *end, cj_variable *variable) {
    *variable = (cj_variable){.lanes = 1};
    bool is_pointer = false; /* then .align speaks of what it points to */
    while (*cursor < end && (*cursor)->kind == CJ_TOKEN_DIRECTIVE) {
        const cj_token *const token = (*cursor)++;
        is_pointer |= cj_token_is(token, ".ptr");
        if (type_bytes(token)) {
            variable->scalar_bytes = type_bytes(token);
            variable->scalar_class = token->text[1];
        } else if (cj_token_among(token, " .v2 .v4 ")) {
            variable->lanes = (size_t)(token->text[2] - '0');
        } else if (cj_token_is(token, ".attribute") && cj_token_is(*cursor, "(")) {
            *cursor = cj_ptx_skip_parentheses(*cursor, end);
        } else if (cj_token_is(token, ".align")
                       ? !read_alignment(cursor, is_pointer ? &(size_t){0} : &variable->alignment)
                       : !cj_token_among(token, " .const .global .shared .local .param .ptr "
                                                ".extern .visible .weak .common ")) {
            return false;
        }
    }
    variable->bytes = variable->scalar_bytes * variable->lanes;
    variable->alignment = variable->alignment > 0 ? variable->alignment : variable->bytes;
    return variable->bytes > 0;
}

bool cj_ptx_read_declarator(const cj_token **cursor, cj_variable *variable) {
    shape s = {0};
    if (!cj_token_is_name(*cursor))
        return false;
    variable->name = (*cursor)++;
    variable->is_array = cj_token_is(*cursor, "[");
    if (!read_shape(cursor, variable->lanes, &s))
        return false;
    if (take(cursor, "=")) {
        filler f = {.at = *cursor, .variable = variable};
        uint64_t count = 0;
        if (!read_list(&f, &s, 0, &count))
            return false;
        variable->initialiser = *cursor;
        variable->has_address = f.has_address;
        *cursor = f.at;
        if (variable->is_array && s.extents[0] == 0)
            s.extents[0] = count;
    }
    variable->bytes = variable->scalar_bytes;
    for (size_t i = 0; i < s.count; i++) {
        if (s.extents[i] != 0 && variable->bytes > MAX_BYTES / s.extents[i])
            return false;
        variable->bytes *= s.extents[i];
    }
    variable->unsized = variable->bytes == 0;
    return true;
}

bool cj_ptx_read_variable(const cj_token **cursor, const cj_token *end, cj_variable *variable) {
    return cj_ptx_read_type(cursor, end, variable) && cj_ptx_read_declarator(cursor, variable);
}
