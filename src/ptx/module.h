/* A PTX module as the reader sees it. Every range of tokens excludes its end. */
#ifndef CJ_PTX_MODULE_H
#define CJ_PTX_MODULE_H

#include "ptx/lex.h"

typedef enum cj_symbol_kind {
    CJ_SYMBOL_KERNEL,
    CJ_SYMBOL_FUNCTION,
    CJ_SYMBOL_CONSTANT,
    CJ_SYMBOL_GLOBAL,
    CJ_SYMBOL_SHARED
} cj_symbol_kind;

typedef struct cj_instruction {
    const cj_token *guard;  /* its predicate, or null */
    const cj_token *opcode; /* its modifiers follow, up to `operands` */
    const cj_token *operands, *end;
} cj_instruction;

typedef struct cj_label {
    const cj_token *name;
    uint32_t instruction; /* the one that follows */
} cj_label;

/* A variable's declaration, apart from its name. */
typedef struct cj_variable {
    size_t scalar_bytes, bytes, alignment;
    char scalar_class; /* 'b', 's', 'u' or 'f' */
    bool is_array, unsized;
    const cj_token *initialiser; /* after the `=`, or null */
} cj_variable;

typedef struct cj_function {
    const cj_token *results, *results_end;
    const cj_token *params, *params_end; /* between the parentheses */
    const cj_token *header_end;          /* after them, or after the name if there are none */
    size_t param_bytes;
    const cj_token *body; /* its opening brace, or null */
    cj_instruction *instructions;
    size_t instruction_count;
    cj_label *labels;
    uint32_t label_count;
    /* Parameter variables count as registers. First come the function's own, then its results. */
    uint32_t param_count, formal_count, register_count;
} cj_function;

/* A name at module scope. */
typedef struct cj_symbol {
    const char *name;
    cj_symbol_kind kind;
    const cj_token *first, *end; /* its definition, or failing that its declaration */
    cj_variable variable;
    cj_function function;
} cj_symbol;

/* A statement at module scope. A function that has a prototype has two. */
typedef struct cj_item {
    const cj_token *first, *end;
    uint32_t symbol; /* CJ_NONE for .file, .section and whatever else is only passed on */
} cj_item;

typedef struct cj_ptx {
    int version; /* 84 for PTX 8.4 */
    const cj_token *tokens;
    const cj_token *header_end; /* after .version, .target and .address_size */
    cj_item *items;
    size_t item_count;
    cj_symbol *symbols;
    uint32_t symbol_count;
    cj_map names;
    cj_map files; /* by the number in a .file, its item */
} cj_ptx;

/* The module points into `text`. Each name in an initialiser or a body is resolved by its scope. */
cj_status cj_ptx_read(cj_arena *arena, const char *text, cj_ptx *ptx);

/* Returns CJ_NONE if there is no such symbol. */
static inline uint32_t cj_ptx_find(const cj_ptx *ptx, const char *name) {
    return cj_map_find(&ptx->names, name, strlen(name));
}

#endif
