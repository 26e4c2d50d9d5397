/* Reads the statements at module scope. */
#include "ptx/internal.h"

static const char opening[] = "([{";
static const char closing[] = ")]}";

static cj_status fail_at(const cj_token *token, const char *what) {
    return cj_fail(CJ_ERROR_COMPILE, "cannot read the PTX: %s on its line %u", what, token->line);
}

static bool is_unclosed_string(const cj_token *token) {
    if (token->kind != CJ_TOKEN_STRING)
        return false;
    uint32_t at = 1;
    while (at < token->length && token->text[at] != '"')
        at += token->text[at] == '\\' ? 2 : 1;
    return at >= token->length;
}

/* Statements are found by their brackets, and are then cut out and moved. While a bracket is open,
 * its index is that of the one around it. */
static cj_status check_brackets(cj_token *tokens) {
    uint32_t open = CJ_NONE;
    for (cj_token *token = tokens; token->kind != CJ_TOKEN_END; token++) {
        const char *const closes = strchr(closing, *token->text);
        if (is_unclosed_string(token))
            return fail_at(token, "an unclosed string");
        if (strchr(opening, *token->text)) {
            token->index = open;
            open = (uint32_t)(token - tokens);
        } else if (closes && open != CJ_NONE && *tokens[open].text == opening[closes - closing]) {
            open = tokens[open].index;
        } else if (closes ||
                   (*token->text == ';' && open != CJ_NONE && *tokens[open].text != '{')) {
            return fail_at(token, "an unmatched bracket");
        }
    }
    return open == CJ_NONE ? CJ_OK : fail_at(&tokens[open], "an unmatched bracket");
}

/* 84 for 8.4, or 0. */
static int read_version(const cj_token *number) {
    int version = 0;
    for (uint32_t i = 0; i < number->length && i < 4; i++)
        if (cj_is_digit(number->text[i]))
            version = 10 * version + number->text[i] - '0';
    return number->kind == CJ_TOKEN_NUMBER ? version : 0;
}

static bool is_header(const cj_token *token) {
    return cj_token_is(token, ".version") || cj_token_is(token, ".target") ||
           cj_token_is(token, ".address_size");
}

/* Skips a directive that has no semicolon, with its names, numbers and strings. */
static cj_token *skip_directive(cj_token *token) {
    token++;
    for (const uint32_t line = token->line; token->line == line; token++)
        if (token->kind != CJ_TOKEN_WORD && token->kind != CJ_TOKEN_NUMBER &&
            token->kind != CJ_TOKEN_STRING && !cj_token_is(token, ","))
            break;
    return token;
}

static cj_token *read_header(cj_token *token, cj_ptx *ptx) {
    ptx->version = cj_token_is(token, ".version") ? read_version(token + 1) : 0;
    while (is_header(token))
        token = skip_directive(token);
    ptx->header_end = token;
    return token;
}

/* A statement ends at a semicolon, or with a block that is not an initialiser. Null if neither. */
static cj_token *find_end(cj_token *token) {
    if (cj_token_is(token, ".file") || is_header(token))
        return skip_directive(token);
    bool initialised = false;
    for (int depth = 0; token->kind != CJ_TOKEN_END; token++) {
        /* A function's header may hold a .pragma, with a semicolon of its own. */
        while (cj_token_is(token, ".pragma") && token[1].kind == CJ_TOKEN_STRING &&
               cj_token_is(token + 2, ";") &&
               (cj_token_is(token + 3, "{") || cj_token_is(token + 3, ".pragma")))
            token += 3;
        depth += (strchr(opening, *token->text) != NULL) - (strchr(closing, *token->text) != NULL);
        initialised |= depth == 0 && cj_token_is(token, "=");
        if (depth == 0 && (cj_token_is(token, ";") || (cj_token_is(token, "}") && !initialised)))
            return token + 1;
    }
    return NULL;
}

/* Reads from just after .entry or .func, and returns the name or null. */
static const cj_token *read_function(const cj_token *token, const cj_token *end,
                                     cj_function *function) {
    function->results = token;
    while (token < end && (token->kind == CJ_TOKEN_DIRECTIVE || cj_token_is(token, "(")))
        token = cj_token_is(token, "(") ? cj_ptx_skip_parentheses(token, end) : token + 1;
    function->results_end = token;
    if (token == end || token->kind != CJ_TOKEN_WORD)
        return NULL;
    const cj_token *const name = token++;
    function->params = function->params_end = token;
    if (cj_token_is(token, "(")) {
        function->params = token + 1;
        token = cj_ptx_skip_parentheses(token, end);
        function->params_end = token - 1;
    }
    function->header_end = token;
    for (const cj_token *param = function->params; param < function->params_end; param++) {
        cj_variable variable;
        if (cj_ptx_read_variable(&param, function->params_end, &variable))
            function->param_bytes =
                cj_align_up(function->param_bytes, variable.alignment) + variable.bytes;
    }
    while (token < end && !cj_token_is(token, "{"))
        token++;
    function->body = token < end ? token : NULL;
    return name;
}

/* Returns the name that the statement declares, or null. */
static const cj_token *read_symbol(cj_symbol *symbol) {
    static const char *const directives[] = {[CJ_SYMBOL_KERNEL] = ".entry",
                                             [CJ_SYMBOL_FUNCTION] = ".func",
                                             [CJ_SYMBOL_CONSTANT] = ".const",
                                             [CJ_SYMBOL_GLOBAL] = ".global",
                                             [CJ_SYMBOL_SHARED] = ".shared"};
    for (const cj_token *token = symbol->first;
         token < symbol->end && token->kind == CJ_TOKEN_DIRECTIVE; token++)
        for (size_t kind = 0; kind < sizeof directives / sizeof *directives; kind++) {
            if (!cj_token_is(token, directives[kind]))
                continue;
            symbol->kind = (cj_symbol_kind)kind;
            if (kind == CJ_SYMBOL_KERNEL || kind == CJ_SYMBOL_FUNCTION)
                return read_function(token + 1, symbol->end, &symbol->function);
            const cj_token *const name =
                cj_ptx_read_variable(&token, symbol->end, &symbol->variable);
            /* A list of several names is passed on whole. */
            return cj_token_is(token, ",") ? NULL : name;
        }
    return NULL;
}

static cj_status add_symbol(cj_arena *arena, cj_ptx *ptx, cj_item *item) {
    cj_symbol symbol = {.first = item->first, .end = item->end};
    const cj_token *const name = read_symbol(&symbol);
    if (!name)
        return CJ_OK;
    item->symbol = cj_map_find(&ptx->names, name->text, name->length);
    if (item->symbol != CJ_NONE) {
        cj_symbol *const earlier = &ptx->symbols[item->symbol];
        if (earlier->kind != symbol.kind)
            return fail_at(name, "a name that is declared in two ways");
        symbol.name = earlier->name;
        if (!earlier->function.body && !earlier->variable.initialiser)
            *earlier = symbol;
        return CJ_OK;
    }
    symbol.name = cj_arena_string(arena, name->text, name->length);
    ptx->symbols = cj_arena_grow(arena, ptx->symbols, ptx->symbol_count, sizeof symbol);
    if (!symbol.name || !ptx->symbols)
        return cj_fail_memory();
    item->symbol = ptx->symbol_count++;
    ptx->symbols[item->symbol] = symbol;
    return cj_map_add(&ptx->names, arena, name->text, name->length, item->symbol);
}

static cj_status read_items(cj_arena *arena, cj_token *token, cj_ptx *ptx) {
    while (token->kind != CJ_TOKEN_END) {
        cj_token *const end = find_end(token);
        if (!end)
            return fail_at(token, "an unfinished statement");
        /* Debug sections name every symbol, so they cannot outlive pruning. Line tables are made
         * from .loc, which needs only the strings. */
        if (cj_token_is(token, ".section") && !cj_token_is(token + 1, ".debug_str")) {
            token = end;
            continue;
        }
        ptx->items = cj_arena_grow(arena, ptx->items, ptx->item_count, sizeof *ptx->items);
        if (!ptx->items)
            return cj_fail_memory();
        cj_item *const item = &ptx->items[ptx->item_count++];
        *item = (cj_item){token, end, CJ_NONE};
        CJ_TRY(add_symbol(arena, ptx, item));
        if (end - token >= 3 && cj_token_is(token, ".file"))
            CJ_TRY(cj_map_add(&ptx->files, arena, token[1].text, token[1].length,
                              (uint32_t)ptx->item_count - 1));
        token = end;
    }
    return CJ_OK;
}

static void resolve_range(const cj_ptx *ptx, cj_token *tokens, const cj_token *first,
                          const cj_token *end) {
    for (cj_token *token = tokens + (first - tokens); token < end; token++)
        /* A word before a parenthesis is an operator: generic(w). */
        if (token->kind == CJ_TOKEN_WORD && !cj_token_is(token + 1, "("))
            cj_ptx_resolve_symbol(ptx, token);
}

cj_status cj_ptx_read(cj_arena *arena, const char *text, cj_ptx *ptx) {
    cj_token *tokens = NULL;
    CJ_TRY(cj_ptx_lex(arena, text, &tokens));
    CJ_TRY(check_brackets(tokens));
    *ptx = (cj_ptx){.tokens = tokens};
    cj_token *const first = read_header(tokens, ptx);
    if (ptx->version <= 0)
        return fail_at(tokens, "no .version");
    CJ_TRY(read_items(arena, first, ptx));

    for (size_t i = 0; i < ptx->item_count; i++)
        if (ptx->items[i].symbol == CJ_NONE)
            resolve_range(ptx, tokens, ptx->items[i].first, ptx->items[i].end);
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        cj_symbol *const symbol = &ptx->symbols[i];
        if (symbol->variable.initialiser)
            resolve_range(ptx, tokens, symbol->variable.initialiser, symbol->end);
        if (symbol->function.body)
            CJ_TRY(cj_ptx_read_body(arena, ptx, tokens, symbol));
    }
    return CJ_OK;
}

/* ---- Source lines ---- */

/* The string that `.file NUMBER` gives, with its quotes, or null. */
static const cj_token *file_name(const cj_ptx *ptx, const cj_token *number) {
    const uint32_t item = cj_map_find(&ptx->files, number->text, number->length);
    const cj_token *const name = item == CJ_NONE ? NULL : ptx->items[item].first + 2;
    return name && name->kind == CJ_TOKEN_STRING && name->length >= 2 ? name : NULL;
}

/* `numbers` are a file's and a line's. */
static bool read_place(const cj_ptx *ptx, const cj_token *numbers, const char *hidden,
                       const cj_token **name, uint64_t *line) {
    *name = file_name(ptx, numbers);
    const size_t length = strlen(hidden);
    return *name && cj_token_bits(numbers + 1, line) && *line > 0 &&
           ((*name)->length <= length ||
            memcmp((*name)->text + (*name)->length - 1 - length, hidden, length) != 0);
}

cj_status cj_ptx_source_line(cj_arena *arena, const cj_ptx *ptx, const cj_instruction *instruction,
                             const char *hidden, cj_source_line *place) {
    *place = (cj_source_line){0};
    if (ptx->files.count == 0)
        return CJ_OK;
    /* A chain of inlined calls is written from the outside in. */
    const cj_token *caller = NULL;
    for (const cj_token *token = instruction->opcode;
         token > ptx->tokens && !cj_token_is(token, ".entry") && !cj_token_is(token, ".func");
         token--) {
        caller = cj_token_is(token, "inlined_at") ? token : caller;
        if (!cj_token_is(token, ".loc"))
            continue;
        const cj_token *name = NULL;
        if (read_place(ptx, token + 1, hidden, &name, &place->line) ||
            (caller && read_place(ptx, caller + 1, hidden, &name, &place->line))) {
            place->file = cj_arena_string(arena, name->text + 1, name->length - 2);
            return place->file ? CJ_OK : cj_fail_memory();
        }
        caller = NULL;
    }
    place->line = 0;
    return CJ_OK;
}
