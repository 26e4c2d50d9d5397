/* Reads the statements at module scope. */
#include <stdlib.h>

#include "ptx/internal.h"

static const char opening[] = "([{";
static const char closing[] = ")]}";

cj_status cj_fail_reading(const cj_token *token, const char *what) {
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
            return cj_fail_reading(token, "an unclosed string");
        if (strchr(opening, *token->text)) {
            token->index = open;
            open = (uint32_t)(token - tokens);
        } else if (closes && open != CJ_NONE && *tokens[open].text == opening[closes - closing]) {
            open = tokens[open].index;
        } else if (closes ||
                   (*token->text == ';' && open != CJ_NONE && *tokens[open].text != '{')) {
            return cj_fail_reading(token, "an unmatched bracket");
        }
    }
    return open == CJ_NONE ? CJ_OK : cj_fail_reading(&tokens[open], "an unmatched bracket");
}

/* 84 for 8.4, or 0. */
static int read_version(const cj_token *number) {
    int version = 0;
    for (uint32_t i = 0; i < number->length && i < 4; i++)
        if (cj_is_digit(number->text[i]))
            version = 10 * version + number->text[i] - '0';
    return number->kind == CJ_TOKEN_NUMBER ? version : 0;
}

cj_token *cj_ptx_skip_list(cj_token *directive) {
    cj_token *token = directive + 1;
    while (token->kind == CJ_TOKEN_NUMBER || token->kind == CJ_TOKEN_STRING ||
           (token->kind == CJ_TOKEN_WORD && (token == directive + 1 || *token[-1].text == ',')) ||
           cj_token_is(token, ","))
        token++;
    return token;
}

static const char header[] = " .version .target .address_size ";
static const char linkages[] = " .extern .visible .weak .common ";
static const char *const kinds[] = {[CJ_SYMBOL_KERNEL] = ".entry",
                                    [CJ_SYMBOL_FUNCTION] = ".func",
                                    [CJ_SYMBOL_CONSTANT] = ".const",
                                    [CJ_SYMBOL_GLOBAL] = ".global",
                                    [CJ_SYMBOL_SHARED] = ".shared"};

static cj_token *read_header(cj_token *token, cj_ptx *ptx) {
    ptx->version = cj_token_is(token, ".version") ? read_version(token + 1) : 0;
    for (; cj_token_among(token, header); token = cj_ptx_skip_list(token))
        if (cj_token_is(token, ".target") && cj_starts_with(token[1].text, "sm_"))
            ptx->arch = strtol(token[1].text + strlen("sm_"), NULL, 10);
    ptx->header_end = token;
    return token;
}

/* Returns what follows the first `last` that is outside brackets, or null. */
static cj_token *find_end(cj_token *token, const char *last) {
    for (int depth = 0; token->kind != CJ_TOKEN_END; token++) {
        depth += (strchr(opening, *token->text) != NULL) - (strchr(closing, *token->text) != NULL);
        if (depth == 0 && cj_token_is(token, last))
            return token + 1;
    }
    return NULL;
}

static bool starts_statement(const cj_token *token) {
    return cj_token_among(token, linkages) ||
           cj_token_among(token, " .entry .func .const .global .shared .file .section .alias ");
}

/* Reads from just after .entry or .func. Returns the end, or null. */
static cj_token *read_function(cj_token *token, cj_function *function, const cj_token **name) {
    function->results = token;
    while (cj_token_among(token, " .attribute ( "))
        token = cj_token_is(token, "(") ? find_end(token, ")") : token + 1;
    function->results_end = *name = token;
    if (token->kind != CJ_TOKEN_WORD)
        return NULL;
    function->params = function->params_end = ++token;
    if (cj_token_is(token, "(")) {
        function->params = token + 1;
        token = find_end(token, ")");
        function->params_end = token - 1;
    }
    function->header_end = token;
    for (const cj_token *param = function->params; param < function->params_end; param++) {
        cj_variable variable;
        if (!cj_ptx_read_variable(&param, function->params_end, &variable))
            continue;
        function->param_bytes =
            cj_align_up(function->param_bytes, variable.alignment) + variable.bytes;
        if (variable.alignment > function->param_alignment)
            function->param_alignment = variable.alignment;
    }
    while (token->kind == CJ_TOKEN_DIRECTIVE && !starts_statement(token)) {
        const bool has_semicolon = cj_token_is(token, ".pragma");
        token = cj_ptx_skip_list(token);
        token += has_semicolon && cj_token_is(token, ";");
    }
    function->body = cj_token_is(token, "{") ? token : NULL;
    return function->body ? find_end(token, "}") : token + cj_token_is(token, ";");
}

static cj_status add_symbol(cj_reader *r, cj_symbol symbol, const cj_token *name, cj_item *item) {
    cj_ptx *const ptx = r->ptx;
    symbol.first = item->first;
    symbol.end = item->end;
    item->symbol = cj_map_find(&ptx->names, name->text, name->length);
    if (item->symbol != CJ_NONE) {
        cj_symbol *const earlier = &ptx->symbols[item->symbol];
        if (earlier->kind != symbol.kind)
            return cj_fail_reading(name, "a name that is declared in two ways");
        symbol.name = earlier->name;
        if (!earlier->function.body && !earlier->variable.initialiser && !symbol.variable.unsized)
            *earlier = symbol;
        return CJ_OK;
    }
    symbol.name = cj_arena_string(r->arena, name->text, name->length);
    ptx->symbols = cj_arena_grow(r->arena, ptx->symbols, ptx->symbol_count, sizeof symbol);
    if (!symbol.name || !ptx->symbols)
        return cj_fail_memory();
    item->symbol = ptx->symbol_count++;
    ptx->symbols[item->symbol] = symbol;
    return cj_map_add(&ptx->names, r->arena, name->text, name->length, item->symbol);
}

/* `e<3>` stands for `e0, e1, e2`. */
static cj_status expand_range(cj_reader *r, const cj_token *name) {
    enum { MOST_NAMES = 1 << 16 };
    uint64_t count = 0;
    if (!cj_token_bits(name + 2, &count) || !cj_token_is(name + 3, ">") || count - 1 >= MOST_NAMES)
        return cj_fail_reading(name, "a range of names that is malformed or too long");
    cj_text names = {.arena = r->arena};
    for (unsigned i = 0; i < count && names.length <= CJ_MAX_TEXT_BYTES; i++)
        cj_text_printf(&names, "%s%.*s%u", i > 0 ? ", " : "", (int)name->length, name->text, i);
    return cj_edit_replace(r, name, name + 4, names.failed ? NULL : names.data);
}

static cj_status split_at(cj_reader *r, const cj_token *comma, const cj_token *type,
                          const cj_token *type_end) {
    cj_text text = {.arena = r->arena};
    cj_text_add(&text, "; ");
    for (; type < type_end; type++)
        cj_add_token(&text, type);
    cj_text_add(&text, " ");
    return cj_edit_replace(r, comma, comma + 1, text.failed ? NULL : text.data);
}

static cj_status read_variables(cj_reader *r, cj_symbol symbol, cj_item *item) {
    const cj_token *token = item->first;
    cj_variable type;
    if (!cj_ptx_read_type(&token, item->end, &type))
        return cj_fail_reading(token - 1, "a variable whose type or alignment is not understood");
    for (const cj_token *const type_end = token;; token++) {
        symbol.variable = type;
        if (token->kind == CJ_TOKEN_WORD && cj_token_is(token + 1, "<")) {
            CJ_TRY(expand_range(r, token));
            token += 4;
        } else if (!cj_ptx_read_declarator(&token, &symbol.variable)) {
            return cj_fail_reading(token, "a size or an initialiser that is not understood");
        }
        if (!cj_token_is(token, ","))
            break;
        CJ_TRY(split_at(r, token, item->first, type_end));
    }
    if (token + 1 != item->end)
        return cj_fail_reading(token, "a declaration that is not understood");
    return symbol.variable.name ? add_symbol(r, symbol, symbol.variable.name, item) : CJ_OK;
}

/* Returns the statement's .entry, .func or state space. Null if it has none, or declares a texture
 * or its kin, which is only passed on. */
static cj_token *find_kind(cj_token *token, cj_symbol *symbol) {
    for (; token->kind == CJ_TOKEN_DIRECTIVE || token->kind == CJ_TOKEN_NUMBER; token++)
        for (symbol->kind = 0; symbol->kind <= CJ_SYMBOL_SHARED; symbol->kind++)
            if (cj_token_is(token, kinds[symbol->kind]))
                return token;
    return NULL;
}

static bool is_opaque(const cj_token *token) {
    while (token->kind == CJ_TOKEN_DIRECTIVE &&
           !cj_token_among(token, " .texref .samplerref .surfref .tex .pragma .alias "))
        token++;
    return token->kind == CJ_TOKEN_DIRECTIVE;
}

/* Reads the statement that starts the item, and sets its end. */
static cj_status read_item(cj_reader *r, cj_token *token, cj_item *item) {
    cj_symbol symbol = {0};
    const cj_token *name = NULL;
    if (cj_token_is(token, ".file") || cj_token_among(token, header)) {
        item->end = cj_ptx_skip_list(token);
        return cj_token_is(token, ".file") && item->end - token >= 3
                   ? cj_map_add(&r->ptx->files, r->arena, token[1].text, token[1].length,
                                (uint32_t)r->ptx->item_count)
                   : CJ_OK;
    }
    const bool is_section = cj_token_among(token, " .section .nv_intermediate_source_section ");
    cj_token *const kind = is_section || is_opaque(token) ? NULL : find_kind(token, &symbol);
    const bool is_function = kind && symbol.kind <= CJ_SYMBOL_FUNCTION;
    item->end = is_function ? read_function(kind + 1, &symbol.function, &name)
                            : find_end(token, is_section ? "}" : ";");
    if (!item->end)
        return cj_fail_reading(token, "an unfinished statement");
    if (kind)
        return is_function ? add_symbol(r, symbol, name, item) : read_variables(r, symbol, item);
    return is_section || is_opaque(token)
               ? CJ_OK
               : cj_fail_reading(token, "a statement that is not understood");
}

static cj_status read_items(cj_reader *r, cj_token *token) {
    cj_ptx *const ptx = r->ptx;
    while (token->kind != CJ_TOKEN_END) {
        ptx->items = cj_arena_grow(r->arena, ptx->items, ptx->item_count, sizeof *ptx->items);
        if (!ptx->items)
            return cj_fail_memory();
        cj_item *const item = &ptx->items[ptx->item_count];
        *item = (cj_item){token, NULL, CJ_NONE};
        CJ_TRY(read_item(r, token, item));
        /* Debug sections name every symbol, so they cannot outlive pruning. Line tables are made
         * from .loc, which needs only the strings. */
        ptx->item_count += !cj_token_among(token, " .section .nv_intermediate_source_section ") ||
                           cj_token_is(token + 1, ".debug_str");
        token += item->end - token;
    }
    return CJ_OK;
}

static void resolve_range(const cj_reader *r, const cj_token *first, const cj_token *end) {
    for (cj_token *token = r->tokens + (first - r->tokens); token < end; token++)
        /* A word before a parenthesis is an operator: generic(w). */
        if (token->kind == CJ_TOKEN_WORD && !cj_token_is(token + 1, "("))
            cj_ptx_resolve_symbol(r->ptx, token);
}

static cj_status read_once(cj_reader *r, const char *text) {
    cj_ptx *const ptx = r->ptx;
    CJ_TRY(cj_ptx_lex(r->arena, text, &r->tokens));
    CJ_TRY(check_brackets(r->tokens));
    *ptx = (cj_ptx){.tokens = r->tokens};
    cj_token *const first = read_header(r->tokens, ptx);
    if (ptx->version <= 0)
        return cj_fail_reading(r->tokens, "no .version");
    CJ_TRY(read_items(r, first));
    /* Until then, some names are not declared. */
    if (r->edit_count > 0)
        return CJ_OK;
    for (size_t i = 0; i < ptx->item_count; i++)
        if (ptx->items[i].symbol == CJ_NONE)
            resolve_range(r, ptx->items[i].first, ptx->items[i].end);
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        cj_symbol *const symbol = &ptx->symbols[i];
        if (symbol->variable.has_address)
            resolve_range(r, symbol->variable.initialiser, symbol->end);
        if (symbol->function.body)
            CJ_TRY(cj_ptx_read_body(r, symbol));
    }
    return CJ_OK;
}

/* An edit may uncover another, as a function's list of ranges does. None brings back its own form.
 */
cj_status cj_ptx_read(cj_arena *arena, const char *text, cj_ptx *ptx) {
    for (cj_reader r = {.arena = arena, .ptx = ptx};; r.edits = NULL, r.edit_count = 0) {
        CJ_TRY(read_once(&r, text));
        if (r.edit_count == 0)
            return CJ_OK;
        CJ_TRY(cj_edits_apply(&r, &text));
    }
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
