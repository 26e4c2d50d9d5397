/* What the files of this folder share. */
#ifndef CJ_PTX_INTERNAL_H
#define CJ_PTX_INTERNAL_H

#include "ptx/ptx.h"

/* ---- Tokens and instructions ---- */

/* The last token is CJ_TOKEN_END. Comments are dropped. */
cj_status cj_ptx_lex(cj_arena *arena, const char *text, cj_token **tokens);
/* The value of an integer, or the bits of a float written as 0f or 0d. False for anything else. */
bool cj_token_bits(const cj_token *token, uint64_t *bits);
/* Returns what follows the parenthesis that closes the one at `token`. */
const cj_token *cj_ptx_skip_parentheses(const cj_token *token, const cj_token *end);

static inline bool cj_token_is_name(const cj_token *token) {
    return token->kind == CJ_TOKEN_WORD || token->kind == CJ_TOKEN_SYMBOL;
}

enum { CJ_MAX_OPERANDS = 4 };

typedef struct cj_operand {
    const cj_token *first, *end;
} cj_operand;

/* Splits at the commas outside brackets, and returns how many operands there are in all. */
size_t cj_ptx_split(const cj_instruction *instruction, cj_operand operands[CJ_MAX_OPERANDS]);

static inline bool cj_operand_is_address(cj_operand operand) {
    return operand.end - operand.first > 2 && cj_token_is(operand.first, "[");
}

/* The opcode's modifier of this spelling, such as ".const", or null. */
const cj_token *cj_ptx_modifier(const cj_instruction *instruction, const char *text);

/* ---- Constant expressions and declarations. Each of these moves `*cursor` past what it reads.
 * ---- */

typedef enum cj_number_type {
    CJ_NUMBER_SIGNED,
    CJ_NUMBER_UNSIGNED,
    CJ_NUMBER_DOUBLE,
    CJ_NUMBER_SINGLE /* written as 0f */
} cj_number_type;

typedef struct cj_number {
    uint64_t bits;
    cj_number_type type;
} cj_number;

static inline bool cj_is_integer(cj_number number) {
    return number.type <= CJ_NUMBER_UNSIGNED;
}

bool cj_ptx_evaluate(const cj_token **cursor, cj_number *number);

/* The two halves of a declaration: its directives, and then a name with its sizes and initialiser.
 */
bool cj_ptx_read_type(const cj_token **cursor, const cj_token *end, cj_variable *variable);
bool cj_ptx_read_declarator(const cj_token **cursor, cj_variable *variable);

/* ---- The reader ---- */

/* One reading of a text. If it ends with edits, they are applied, and the result is read instead.
 */
typedef struct cj_reader {
    cj_arena *arena;
    cj_ptx *ptx;
    cj_token *tokens;
    struct cj_edit *edits;
    size_t edit_count, added_bytes;
} cj_reader;

/* `what` completes "cannot read the PTX: ". */
cj_status cj_fail_reading(const cj_token *token, const char *what);

/* A null `text` means that memory ran out. */
cj_status cj_edit_insert(cj_reader *r, const cj_token *before, const char *text);
cj_status cj_edit_replace(cj_reader *r, const cj_token *first, const cj_token *end,
                          const char *text);
cj_status cj_edits_apply(const cj_reader *r, const char **text);
/* For an edit's text, which is one line. */
void cj_add_token(cj_text *out, const cj_token *token);

/* Skips a directive whose operands are numbers, strings and names with commas between them. */
cj_token *cj_ptx_skip_list(cj_token *directive);

/* Marks `token` as a symbol if the module has one of its name. */
void cj_ptx_resolve_symbol(const cj_ptx *ptx, cj_token *token);

cj_status cj_ptx_read_body(cj_reader *module, cj_symbol *symbol);

/* ---- A function's control flow ---- */

typedef enum cj_direction { CJ_FORWARDS, CJ_BACKWARDS } cj_direction;

typedef struct cj_edges {
    uint32_t *to;
    uint32_t count;
} cj_edges;

typedef struct cj_block {
    uint32_t first, end; /* instructions */
    cj_edges edges[2];   /* by direction */
    uint32_t meet;       /* the first block on every path from here to the exit, or CJ_NONE */
} cj_block;

/* Some shapes of control flow take more than linear work, so all of it is counted, in units of a
 * few nanoseconds. Whatever passes this limit stops early, and its results mean nothing. */
enum { CJ_MOST_WORK = 1 << 28 };

/* The first block is the entry. The last is empty, and every return leads to it. */
typedef struct cj_graph {
    cj_block *blocks;
    uint32_t count;
    uint64_t *work; /* shared by the graphs of one analysis */
} cj_graph;

/* The caller sets `work`. */
cj_status cj_graph_build(cj_arena *arena, const cj_function *function, cj_graph *graph);

/* Counts work, and says whether more may be done. */
static inline bool cj_graph_spend(const cj_graph *graph, uint64_t work) {
    return (*graph->work += work) < CJ_MOST_WORK;
}

/* The blocks that one search found. */
typedef struct cj_walk {
    uint32_t *order; /* each comes after all that it leads to, but for cycles */
    uint32_t count;
    uint32_t *rank; /* for each block, its place in `order`, or CJ_NONE */
    uint32_t *stack, *cursor;
} cj_walk;

/* ---- Where the threads of a warp come together again after a branch has parted them ---- */

/* Threads may arrive at `join` having run `block` different numbers of times. */
typedef void (*cj_join_fn)(void *user, uint32_t join, uint32_t block);

typedef struct cj_joins {
    const cj_graph *graph;
    cj_walk region, paths;
    uint32_t *sides; /* for each block, the side of the branch or the join that threads come from */
    bool *joins;
} cj_joins;

cj_status cj_joins_init(cj_arena *arena, const cj_graph *graph, cj_joins *joins);

/* Reports the joins of the branch that ends a block. */
void cj_joins_find(cj_joins *joins, uint32_t branch, cj_join_fn report, void *user);

#endif
