/* The reader's second pass: the instructions of a function, and what each name in them means. */
#include "ptx/internal.h"

enum { MOST_DIGITS = 20 }; /* of a 64-bit number */

/* A name declared inside the function. It hides a module symbol: inline assembly, the toolkit's
 * included, has registers with names such as `a` and `w`. */
typedef struct local {
    const cj_token *name;
    uint64_t range; /* `r<3>` declares r0, r1 and r2; 0 for a single name */
    int depth;
    bool is_register;
    uint32_t previous, hidden; /* the last that was in scope before it, and the last of its name */
} local;

typedef struct reader {
    cj_arena *arena;
    const cj_ptx *ptx;
    cj_function *function;
    const cj_token *end;
    int depth;
    local *locals;
    uint32_t local_count;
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
    uint32_t found = cj_map_find(&r->in_scope[0], token->text, token->length);
    for (uint32_t stem = token->length - 1;
         stem > 0 && token->length - stem <= MOST_DIGITS && cj_is_digit(token->text[stem]);
         stem--) {
        const cj_token suffix = {token->text + stem, token->length - stem, 0, CJ_TOKEN_NUMBER, 0};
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

static cj_status resolve(reader *r, cj_token *token) {
    if (token->text[0] == '%')
        return resolve_register(r, token);
    const uint32_t found = r->locals ? find_local(r, token) : CJ_NONE;
    if (found != CJ_NONE)
        return r->locals[found].is_register ? resolve_register(r, token) : CJ_OK;
    cj_ptx_resolve_symbol(r->ptx, token);
    return CJ_OK;
}

static cj_status resolve_range(reader *r, cj_token *token, const cj_token *end) {
    for (; token < end; token++)
        if (token->kind == CJ_TOKEN_WORD)
            CJ_TRY(resolve(r, token));
    return CJ_OK;
}

static cj_status declare(reader *r, const cj_token *token, const cj_token *end) {
    bool is_register = false;
    for (; token < end; token++) {
        if (cj_token_is(token, ".reg") || cj_token_is(token, ".param"))
            is_register = true;
        if (token->kind != CJ_TOKEN_WORD || token->text[0] == '%')
            continue;
        local declared = {token, 0, r->depth, is_register, r->innermost, CJ_NONE};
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
    return resolve_range(r, operands, end);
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
    return add_instruction(r, guard, opcode, token, end);
}

/* The names that a directive mentions without declaring them count as an instruction's operands,
 * so that analysis sees them. */
static cj_status read_directive(reader *r, cj_token *first, const cj_token *end) {
    if (cj_token_is(first, ".callprototype") || cj_token_is(first, ".pragma"))
        return CJ_OK;
    cj_token *mentions = first + 1;
    if (!cj_token_is(first, ".calltargets") && !cj_token_is(first, ".branchtargets")) {
        while (mentions < end && !cj_token_is(mentions, "="))
            mentions++;
        CJ_TRY(declare(r, first, mentions));
    }
    return mentions < end ? add_instruction(r, NULL, first, mentions, end) : CJ_OK;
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
    return declare(r, first, end);
}

static bool is_label(const cj_token *token) {
    return token->kind == CJ_TOKEN_WORD && cj_token_is(token + 1, ":");
}

/* Skips a brace, a label or a .loc line. Returns `token` itself if it starts none of those. */
static cj_token *skip_structure(reader *r, cj_token *token) {
    if (cj_token_is(token, "{") || cj_token_is(token, "}")) {
        if (cj_token_is(token, "{"))
            r->depth++;
        else
            leave_scope(r);
        return token + 1;
    }
    if (is_label(token))
        return token + 2;
    if (cj_token_is(token, ".loc"))
        for (const uint32_t line = token->line; token < r->end && token->line == line;)
            token++;
    return token;
}

cj_status cj_ptx_read_body(cj_arena *arena, const cj_ptx *ptx, cj_token *tokens,
                           cj_symbol *symbol) {
    reader r = {.arena = arena,
                .ptx = ptx,
                .function = &symbol->function,
                .end = symbol->end,
                .innermost = CJ_NONE};
    CJ_TRY(declare_formals(&r, r.function->params, r.function->params_end));
    r.function->param_count = r.function->register_count;
    CJ_TRY(declare_formals(&r, r.function->results, r.function->results_end));
    r.function->formal_count = r.function->register_count;
    for (cj_token *token = tokens + (r.function->body - tokens); token < r.end;) {
        if (is_label(token))
            CJ_TRY(add_label(&r, token));
        cj_token *next = skip_structure(&r, token);
        if (next == token) {
            while (next < r.end && !cj_token_is(next, ";"))
                next++;
            CJ_TRY(token->kind == CJ_TOKEN_DIRECTIVE ? read_directive(&r, token, next)
                                                     : read_instruction(&r, token, next));
            next++;
        }
        token = next;
    }
    return CJ_OK;
}
