#include "ptx/body.h"

/* A name declared inside the function. It hides a module symbol: inline assembly, the toolkit's
 * included, has registers with names such as `a` and `w`. */
typedef struct local {
    const cj_token *name;
    uint64_t range; /* `r<3>` declares r0, r1 and r2; 0 for a single name */
    int depth;
    bool is_register;
} local;

typedef struct reader {
    cj_arena *arena;
    const cj_ptx *ptx;
    cj_function *function;
    const cj_token *end;
    int depth;
    local *locals;
    size_t local_count;
    cj_map registers; /* by name alone, so those of different scopes may share an index */
} reader;

void cj_ptx_resolve_symbol(const cj_ptx *ptx, cj_token *token) {
    token->index = cj_map_find(&ptx->names, token->text, token->length);
    if (token->index != CJ_NONE)
        token->kind = CJ_TOKEN_SYMBOL;
}

static bool declares(const local *declared, const cj_token *token) {
    const uint32_t stem = declared->name->length;
    if (token->length < stem || memcmp(token->text, declared->name->text, stem) != 0)
        return false;
    if (declared->range == 0 || token->length == stem)
        return declared->range == 0 && token->length == stem;
    const cj_token suffix = {token->text + stem, token->length - stem, 0, CJ_TOKEN_NUMBER, 0};
    uint64_t number = 0;
    return cj_token_bits(&suffix, &number) && number < declared->range;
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
    for (size_t i = r->local_count; i-- > 0;)
        if (declares(&r->locals[i], token))
            return r->locals[i].is_register ? resolve_register(r, token) : CJ_OK;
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
        local declared = {token, 0, r->depth, is_register};
        if (cj_token_is(token + 1, "<"))
            (void)cj_token_bits(token + 2, &declared.range);
        r->locals = cj_arena_grow(r->arena, r->locals, r->local_count, sizeof declared);
        if (!r->locals)
            return cj_fail_memory();
        r->locals[r->local_count++] = declared;
    }
    return CJ_OK;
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
        r->depth += cj_token_is(token, "{") ? 1 : -1;
        while (r->local_count > 0 && r->locals[r->local_count - 1].depth > r->depth)
            r->local_count--;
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
    reader r = {.arena = arena, .ptx = ptx, .function = &symbol->function, .end = symbol->end};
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
