/* The reader's second pass: the instructions of a function, and what each name in them means. */
#include <inttypes.h>

#include "ptx/internal.h"

enum { MOST_DIGITS = 20 }; /* of a 64-bit number */

/* A name declared inside the function. It hides a module symbol: inline assembly, the toolkit's
 * included, has registers with names such as `a` and `w`. */
typedef struct local {
    const cj_token *name;
    uint64_t range; /* `r<3>` declares r0, r1 and r2; 0 for a single name */
    int depth;
    bool is_register, is_param;
    uint8_t bytes;             /* as in a token */
    const char *prefix;        /* what makes its name unique at module scope, if it moves there */
    uint32_t previous, hidden; /* the last that was in scope before it, and the last of its name */
} local;

typedef struct reader {
    cj_reader *module;
    cj_arena *arena;
    const cj_symbol *symbol;
    cj_function *function;
    int depth;
    local *locals;
    uint32_t local_count, hoisted;
    uint32_t innermost; /* the last local that is in scope, or CJ_NONE */
    cj_map in_scope[2]; /* the last of each name: first single names, then the stems of ranges */
    cj_map registers;   /* by name alone, so those of different scopes may share an index */
} reader;

void cj_ptx_resolve_symbol(const cj_ptx *ptx, cj_token *token) {
    token->index = cj_map_find(&ptx->names, token->text, token->length);
    if (token->index != CJ_NONE)
        token->kind = CJ_TOKEN_SYMBOL;
}

/* The local that a word stands for, or CJ_NONE. A range's stem may itself end in digits. */
static uint32_t find_local(const reader *r, const cj_token *token) {
    if (!r->locals)
        return CJ_NONE;
    uint32_t found = cj_map_find(&r->in_scope[0], token->text, token->length);
    for (uint32_t stem = token->length - 1;
         stem > 0 && token->length - stem <= MOST_DIGITS && cj_is_digit(token->text[stem]);
         stem--) {
        const cj_token suffix = {
            .text = token->text + stem, .length = token->length - stem, .kind = CJ_TOKEN_NUMBER};
        uint64_t number = 0;
        uint32_t i = cj_token_bits(&suffix, &number)
                         ? cj_map_find(&r->in_scope[1], token->text, stem)
                         : CJ_NONE;
        while (i != CJ_NONE && number >= r->locals[i].range)
            i = r->locals[i].hidden;
        if (i != CJ_NONE && (found == CJ_NONE || i > found))
            found = i;
    }
    return found;
}

static cj_status resolve_register(reader *r, cj_token *token) {
    token->kind = CJ_TOKEN_REGISTER;
    token->index = cj_map_find(&r->registers, token->text, token->length);
    if (token->index != CJ_NONE)
        return CJ_OK;
    token->index = r->function->register_count++;
    return cj_map_add(&r->registers, r->arena, token->text, token->length, token->index);
}

static const char *moved_name(const reader *r, const cj_token *token, const local *declared) {
    const int skipped = *token->text == '%';
    return cj_format(r->arena, "%s%.*s", declared->prefix, (int)token->length - skipped,
                     token->text + skipped);
}

static cj_status resolve(reader *r, cj_token *token) {
    const uint32_t found = find_local(r, token);
    if (found != CJ_NONE && r->locals[found].prefix)
        return cj_edit_replace(r->module, token, token + 1,
                               moved_name(r, token, &r->locals[found]));
    if (found != CJ_NONE) {
        token->bytes = r->locals[found].bytes;
        token->is_param = r->locals[found].is_param;
        return r->locals[found].is_register ? resolve_register(r, token) : CJ_OK;
    }
    cj_ptx_resolve_symbol(r->module->ptx, token);
    return token->kind == CJ_TOKEN_WORD && *token->text == '%' ? resolve_register(r, token) : CJ_OK;
}

/* Puts the address of `array[index]` in a register, in a new scope around the instruction. */
static cj_status add_index(reader *r, const cj_instruction *in, const cj_symbol *array,
                           const cj_token *index) {
    const uint32_t found = find_local(r, index);
    const bool is_wide = found != CJ_NONE && r->locals[found].bytes == 8;
    CJ_TRY(cj_edit_insert(
        r->module, cj_first_token(in),
        cj_format(r->arena,
                  "{ .reg .b64 %%cj_at; mov.u64 %%cj_at, %s; mad%s %%cj_at, %.*s, %zu, %%cj_at; ",
                  array->name, is_wide ? ".lo.s64" : ".wide.s32", (int)index->length, index->text,
                  array->variable.scalar_bytes)));
    return cj_edit_replace(r->module, in->end, in->end + 1, "; }");
}

/* `g[2]` and `g[r+2]` count in scalars, and a table that is bound is declared in bytes. */
static cj_status replace_element(reader *r, const cj_instruction *in, const cj_token *name) {
    const cj_symbol *const array = &r->module->ptx->symbols[name->index];
    const cj_token *end = name + 2;
    const bool in_register = end->kind == CJ_TOKEN_WORD && !cj_token_is(end, "WARP_SZ");
    cj_number offset = {0};
    CJ_TRY(in_register ? add_index(r, in, array, end++) : CJ_OK);
    if (!(cj_token_is(end, "]") || cj_ptx_evaluate(&end, &offset)) || !cj_is_integer(offset) ||
        !cj_token_is(end, "]"))
        return cj_fail_reading(name, "an index that is not understood");
    const bool as_number = cj_token_among(in->opcode, " mov cvta ");
    return cj_edit_replace(r->module, name, end + 1,
                           cj_format(r->arena, "%s%s+%" PRId64 "%s", as_number ? "" : "[",
                                     in_register ? "%cj_at" : array->name,
                                     (int64_t)(offset.bits * array->variable.scalar_bytes),
                                     as_number ? "" : "]"));
}

static bool is_table_or_variable(const reader *r, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL &&
           (r->module->ptx->symbols[token->index].kind == CJ_SYMBOL_CONSTANT ||
            r->module->ptx->symbols[token->index].kind == CJ_SYMBOL_GLOBAL);
}

static cj_status resolve_operands(reader *r, const cj_instruction *in, cj_token *token) {
    for (; token < in->end; token++) {
        if (token->kind == CJ_TOKEN_WORD)
            CJ_TRY(resolve(r, token));
        if (is_table_or_variable(r, token) && cj_token_is(token + 1, "["))
            CJ_TRY(replace_element(r, in, token));
    }
    return CJ_OK;
}

static uint8_t bytes_of(const cj_token *type) {
    if (cj_token_among(type - 1, " .v2 .v4 .v8 "))
        return 0;
    if (cj_token_among(type, " .b64 .u64 .s64 .f64 "))
        return 8;
    if (cj_token_among(type, " .b32 .u32 .s32 .f32 "))
        return 4;
    return cj_token_among(type, " .b16 .u16 .s16 ") ? 2 : 0;
}

static cj_status declare(reader *r, const cj_token *token, const cj_token *end,
                         const char *prefix) {
    bool is_register = false;
    bool is_param = false;
    uint8_t bytes = 0;
    bool in_initialiser = false;
    for (int depth = 0; token < end; token++) {
        depth += cj_token_is(token, "{") - cj_token_is(token, "}");
        is_register |= cj_token_is(token, ".reg") || cj_token_is(token, ".param");
        is_param = cj_token_among(token, " .reg .param ") ? cj_token_is(token, ".param") : is_param;
        bytes = token->kind == CJ_TOKEN_DIRECTIVE ? bytes_of(token) : bytes;
        if (depth == 0 && cj_token_among(token, " = , "))
            in_initialiser = cj_token_is(token, "=");
        if (token->kind != CJ_TOKEN_WORD || in_initialiser || cj_token_is(token, "WARP_SZ"))
            continue;
        local declared = {token, 0,      r->depth,     is_register, is_param,
                          bytes, prefix, r->innermost, CJ_NONE};
        declared.bytes = cj_token_is(token + 1, "[") ? 0 : declared.bytes;
        if (cj_token_is(token + 1, "<"))
            (void)cj_token_bits(token + 2, &declared.range);
        r->locals = cj_arena_grow(r->arena, r->locals, r->local_count, sizeof declared);
        if (!r->locals)
            return cj_fail_memory();
        cj_map *const names = &r->in_scope[declared.range > 0];
        declared.hidden = cj_map_find(names, token->text, token->length);
        r->innermost = r->local_count++;
        r->locals[r->innermost] = declared;
        CJ_TRY(cj_map_add(names, r->arena, token->text, token->length, r->innermost));
    }
    return CJ_OK;
}

static void leave_scope(reader *r) {
    r->depth--;
    while (r->innermost != CJ_NONE && r->locals[r->innermost].depth > r->depth) {
        const local *const gone = &r->locals[r->innermost];
        (void)cj_map_add(&r->in_scope[gone->range > 0], r->arena, gone->name->text,
                         gone->name->length, gone->hidden);
        r->innermost = gone->previous;
    }
}

static cj_status add_instruction(reader *r, const cj_token *guard, const cj_token *opcode,
                                 cj_token *operands, const cj_token *end) {
    cj_function *const function = r->function;
    function->instructions = cj_arena_grow(r->arena, function->instructions,
                                           function->instruction_count, sizeof(cj_instruction));
    if (!function->instructions)
        return cj_fail_memory();
    function->instructions[function->instruction_count++] =
        (cj_instruction){guard, opcode, operands, end};
    return resolve_operands(r, &function->instructions[function->instruction_count - 1], operands);
}

static cj_status read_instruction(reader *r, cj_token *token, const cj_token *end) {
    cj_token *const guard =
        cj_token_is(token, "@") ? token + 1 + cj_token_is(token + 1, "!") : NULL;
    token = guard ? guard + 1 : token;
    if (token >= end)
        return CJ_OK;
    if (guard)
        CJ_TRY(resolve_register(r, guard));
    const cj_token *const opcode = token++;
    while (token < end && token->kind == CJ_TOKEN_DIRECTIVE)
        token++;
    CJ_TRY(add_instruction(r, guard, opcode, token, end));
    if (!cj_token_is(opcode, "call"))
        return CJ_OK;
    /* call (results), callee, (arguments) */
    if (cj_token_is(token, "("))
        token += cj_ptx_skip_parentheses(token, end) - token + 1;
    token->called = true;
    r->function->calls_pointer |= token->kind == CJ_TOKEN_REGISTER;
    return CJ_OK;
}

/* A function's own .const or .global variable is one of the module's, with a shorter name. */
static cj_status hoist(reader *r, const cj_token *first, const cj_token *end) {
    const char *const owner = cj_stable_name(r->arena, r->symbol->name);
    const char *const prefix = owner ? cj_format(r->arena, "cj$%" PRIx64 "$%u$",
                                                 cj_hash(owner, strlen(owner)), r->hoisted++)
                                     : NULL;
    CJ_TRY(prefix ? declare(r, first, end, prefix) : cj_fail_memory());
    cj_text text = {.arena = r->arena};
    for (const cj_token *token = first; token <= end; token++) {
        /* A range is declared by its stem. */
        const bool is_stem = token->kind == CJ_TOKEN_WORD && cj_token_is(token + 1, "<");
        const uint32_t found = is_stem ? cj_map_find(&r->in_scope[1], token->text, token->length)
                               : token->kind == CJ_TOKEN_WORD ? find_local(r, token)
                                                              : CJ_NONE;
        if (!r->locals || found == CJ_NONE || !r->locals[found].prefix) {
            cj_add_token(&text, token);
            continue;
        }
        const char *const name = moved_name(r, token, &r->locals[found]);
        cj_text_printf(&text, "%s ", name ? name : "");
        text.failed |= !name;
    }
    CJ_TRY(cj_edit_insert(r->module, r->symbol->first, text.failed ? NULL : text.data));
    return cj_edit_replace(r->module, first, end + 1, "");
}

/* A list of targets counts as an instruction's operands, so that analysis sees them. */
static cj_status read_directive(reader *r, cj_token *first, const cj_token *end) {
    const cj_token *space = first;
    while (space < end && (cj_token_among(space, " .align .extern .visible .weak ") ||
                           space->kind == CJ_TOKEN_NUMBER))
        space++;
    if (cj_token_among(space, " .callprototype .pragma .func .entry "))
        return CJ_OK;
    if (cj_token_among(space, " .calltargets .branchtargets "))
        return add_instruction(r, NULL, first, first + 1, end);
    if (cj_token_among(space, " .const .global "))
        return hoist(r, first, end);
    return cj_token_among(space, " .reg .param .local .shared ")
               ? declare(r, first, end, NULL)
               : cj_fail_reading(first, "a directive that is not understood");
}

static cj_status add_label(reader *r, const cj_token *name) {
    cj_function *const function = r->function;
    function->labels =
        cj_arena_grow(r->arena, function->labels, function->label_count, sizeof(cj_label));
    if (!function->labels)
        return cj_fail_memory();
    function->labels[function->label_count++] =
        (cj_label){name, (uint32_t)function->instruction_count};
    return CJ_OK;
}

/* Numbers them in order. Their own tokens stay words, for those who read the declarations. */
static cj_status declare_formals(reader *r, const cj_token *first, const cj_token *end) {
    for (const cj_token *token = first; token < end; token++) {
        cj_token copy = *token;
        if (token->kind == CJ_TOKEN_WORD)
            CJ_TRY(resolve_register(r, &copy));
    }
    return declare(r, first, end, NULL);
}

static bool is_label(const cj_token *token) {
    return token->kind == CJ_TOKEN_WORD && cj_token_is(token + 1, ":");
}

static cj_token *skip_numbers(cj_token *token) {
    while (token->kind == CJ_TOKEN_NUMBER)
        token++;
    return token;
}

/* .loc 1 2 3, function_name $L__info_string0+4, inlined_at 1 2 3 */
static cj_token *skip_location(cj_token *token) {
    token = skip_numbers(token + 1);
    while (cj_token_is(token, ",") && cj_token_among(token + 1, " function_name inlined_at ")) {
        token += 2;
        token += token->kind == CJ_TOKEN_WORD || token->kind == CJ_TOKEN_DIRECTIVE;
        token = skip_numbers(token + cj_token_is(token, "+"));
    }
    return token;
}

/* Reads a brace, a label, a directive or an instruction, and moves `*cursor` past it. */
static cj_status read_statement(reader *r, cj_token **cursor) {
    cj_token *const first = (*cursor)++;
    if (cj_token_is(first, "{")) {
        r->depth++;
    } else if (cj_token_is(first, "}")) {
        leave_scope(r);
    } else if (is_label(first)) {
        ++*cursor;
        return add_label(r, first);
    } else if (cj_token_is(first, ".target")) {
        *cursor = cj_ptx_skip_list(first);
    } else if (cj_token_is(first, ".loc")) {
        *cursor = skip_location(first);
    } else if (cj_token_is(first, ".loc_intermediate")) {
        /* It points into a section that is dropped. */
        return cj_edit_replace(r->module, first, *cursor = skip_location(first), "");
    } else {
        cj_token *end = first;
        while (end < r->symbol->end && !cj_token_is(end, ";"))
            end++;
        if (end == r->symbol->end)
            return cj_fail_reading(first, "an unfinished statement");
        *cursor = end + 1;
        return first->kind == CJ_TOKEN_DIRECTIVE ? read_directive(r, first, end)
                                                 : read_instruction(r, first, end);
    }
    return CJ_OK;
}

cj_status cj_ptx_read_body(cj_reader *module, cj_symbol *symbol) {
    reader r = {.module = module,
                .arena = module->arena,
                .symbol = symbol,
                .function = &symbol->function,
                .innermost = CJ_NONE};
    CJ_TRY(declare_formals(&r, r.function->params, r.function->params_end));
    r.function->param_count = r.function->register_count;
    CJ_TRY(declare_formals(&r, r.function->results, r.function->results_end));
    r.function->formal_count = r.function->register_count;
    for (cj_token *token = module->tokens + (r.function->body - module->tokens);
         token < symbol->end;)
        CJ_TRY(read_statement(&r, &token));
    return CJ_OK;
}
