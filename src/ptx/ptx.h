/* Reads, analyses and rewrites PTX. No CUDA, no I/O, no locks. A range of tokens excludes its end.
 */
#ifndef CJ_PTX_H
#define CJ_PTX_H

#include "core/core.h"

/* ---- Tokens ---- */

typedef enum cj_token_kind {
    CJ_TOKEN_END,
    CJ_TOKEN_WORD,      /* an opcode, a label, or a name that is none of the next two */
    CJ_TOKEN_REGISTER,  /* a word that the reader resolved; see `index` */
    CJ_TOKEN_SYMBOL,    /* likewise */
    CJ_TOKEN_DIRECTIVE, /* .const; also each modifier of an opcode */
    CJ_TOKEN_NUMBER,
    CJ_TOKEN_STRING,
    CJ_TOKEN_PUNCTUATION
} cj_token_kind;

typedef struct cj_token {
    const char *text; /* points into the PTX, and is not terminated */
    uint32_t length;
    uint32_t line;
    cj_token_kind kind;
    uint32_t index; /* among the function's registers or the module's symbols */
    bool called;    /* it is what a `call` calls */
    bool is_param;  /* it is a register by `kind`, but was declared .param */
    uint8_t bytes;  /* 2, 4 or 8 for a register that holds one number of that size; else 0 */
} cj_token;

/* Whether the text starts as PTX must, with .version. */
bool cj_is_ptx(const char *text);

static inline bool cj_token_is(const cj_token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

/* Each of `words` stands between spaces. */
bool cj_token_among(const cj_token *token, const char *words);

/* ---- Modules ---- */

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

typedef struct cj_variable {
    const cj_token *name;
    size_t scalar_bytes, lanes, bytes, alignment;
    char scalar_class; /* 'b', 's', 'u' or 'f' */
    bool is_array, unsized;
    bool has_address;            /* in its initialiser */
    const cj_token *initialiser; /* after the `=`, or null */
} cj_variable;

typedef struct cj_function {
    const cj_token *results, *results_end;
    const cj_token *params, *params_end; /* between the parentheses */
    const cj_token *header_end;          /* after them, or after the name if there are none */
    size_t param_bytes, param_alignment; /* the second is the widest of any */
    const cj_token *body;                /* its opening brace, or null */
    cj_instruction *instructions;
    size_t instruction_count;
    cj_label *labels;
    uint32_t label_count;
    bool calls_pointer;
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
    long arch;   /* 90 for .target sm_90 */
    const cj_token *tokens;
    const cj_token *header_end; /* after .version, .target and .address_size */
    cj_item *items;
    size_t item_count;
    cj_symbol *symbols;
    uint32_t symbol_count;
    cj_map names;
    cj_map files; /* by the number in a .file, its item */
} cj_ptx;

/* The module points into `text`, or into a copy in which each variable has a statement of its own,
 * at module scope. Each name in an initialiser or a body is resolved by its scope. A statement that
 * is not understood in full is an error. */
cj_status cj_ptx_read(cj_arena *arena, const char *text, cj_ptx *ptx);

/* Returns CJ_NONE if there is no such symbol. */
static inline uint32_t cj_ptx_find(const cj_ptx *ptx, const char *name) {
    return cj_map_find(&ptx->names, name, strlen(name));
}

/* Reads one declaration, such as `.param .align 8 .b8 p[24]`, and moves `*cursor` past it. */
bool cj_ptx_read_variable(const cj_token **cursor, const cj_token *end, cj_variable *variable);

/* Writes the first `size` bytes that the variable starts out with. Addresses come out as zeros. */
void cj_ptx_initial_bytes(const cj_symbol *symbol, void *bytes, size_t size);

/* The first symbol whose address is in the variable's initialiser, or CJ_NONE. */
uint32_t cj_ptx_pointee(const cj_symbol *symbol);

typedef struct cj_source_line {
    const char *file; /* null if it is not known */
    uint64_t line;
} cj_source_line;

/* Code inlined from a file whose name ends with `hidden` counts as its caller's. */
cj_status cj_ptx_source_line(cj_arena *arena, const cj_ptx *ptx, const cj_instruction *instruction,
                             const char *hidden, cj_source_line *place);

/* ---- The names that the source uses for symbols ---- */

/* Gives `geo::w` for _ZN3geo1wE, and `fir` for _Z3firPfi. Gives null for a symbol that no qualified
 * name stands for: a template's instance, a function's static, or one that the compiler made. */
cj_status cj_demangle(cj_arena *arena, const char *symbol, const char **name);

/* The last name in a mangled symbol, such as a function's static's own; else all of it. */
const char *cj_last_name(const char *symbol, size_t *length);

/* The symbol, less the parts that differ between compiles of one source. Null if memory runs out.
 */
const char *cj_stable_name(cj_arena *arena, const char *symbol);

/* ---- The part of a module that one kernel needs ---- */

/* Gives one flag for each symbol: whether the kernel can reach it, through code or initialisers. */
cj_status cj_ptx_reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **reached);

/* Adds to such flags all that they reach. */
cj_status cj_ptx_spread(cj_arena *arena, const cj_ptx *ptx, bool *reached);

/* Gives one flag for each symbol: whether it, or any that it reaches, takes a function's address or
 * calls through one. */
cj_status cj_ptx_find_indirect(cj_arena *arena, const cj_ptx *ptx, bool **indirect);
/* Whether some kernel calls through an address, and takes none itself. */
cj_status cj_ptx_borrows_addresses(cj_arena *arena, const cj_ptx *ptx, const bool *indirect,
                                   bool *borrows);

/* Flags for the symbols that one launch uses, in a module where others may have given it functions.
 */
typedef struct cj_needs {
    const bool *possible;
    /* The same, but a kernel that takes addresses itself is expected to call only those. */
    const bool *expected;
} cj_needs;

cj_status cj_ptx_find_needs(cj_arena *arena, const cj_ptx *ptx, const bool *module, uint32_t kernel,
                            cj_needs *needs);

bool cj_ptx_same_symbol(const cj_symbol *a, const cj_symbol *b);

/* Whether `b` has, token for token, all that is reached in `a`. */
bool cj_ptx_same_reach(const cj_ptx *a, const bool *reached, const cj_ptx *b);

/* ---- Addresses: which constant does each access touch, and where else could each live? ---- */

/* What keeps a constant from moving. */
typedef enum cj_pin {
    CJ_PIN_NONE,
    CJ_PIN_INITIALISER, /* its address is in another variable's initialiser */
    CJ_PIN_FUNCTION,    /* a function other than the kernel names it */
    CJ_PIN_ESCAPE,      /* its address is converted, stored, passed on or used as a number */
    CJ_PIN_AMBIGUOUS,   /* a register holds its address at one time and something else at another */
    CJ_PIN_UNCLEAR      /* some code may depend on its being in the constant state space */
} cj_pin;

/* How the reached code uses a constant or a global variable. */
typedef struct cj_use {
    cj_pin pin;   /* keeps it from params */
    bool unclear; /* CJ_PIN_UNCLEAR keeps it from global memory */
    bool tied;    /* accesses to CJ_TIED may touch it, so all such constants move together */
    bool in_initialiser, in_function;
    bool lost;          /* it may be accessed in ways that `targets` does not show */
    bool generic_loads; /* some of its loads are not ld.const */
    bool stored_to;
} cj_use;

/* The target of an access that may touch any tied constant. */
#define CJ_TIED (CJ_NONE - 1)

typedef struct cj_flow {
    const bool *roots, *reached; /* for each symbol */
    cj_use *uses;                /* for each symbol */
    /* For each reached function, and each of its instructions: the constant that it loads from or
     * whose address it converts or compares, or CJ_TIED, or CJ_NONE. */
    uint32_t **targets;
} cj_flow;

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow);
/* The same for several kernels and variables, which have a flag in `roots`. */
cj_status cj_ptx_flow_from(cj_arena *arena, const cj_ptx *ptx, const bool *roots, cj_flow *flow);

/* Completes "it cannot move because ...". */
const char *cj_pin_reason(cj_pin pin);

/* ---- Do the threads of a warp read a constant at one address? ---- */

/* How a value differs between the threads of a warp, in rising order. A byte holds one. */
typedef enum cj_spread {
    CJ_SPREAD_UNIFORM,
    CJ_SPREAD_BY_WARP, /* uniform if no warp spans two rows of its block, but each warp's own */
    CJ_SPREAD_UNKNOWN,
    CJ_SPREAD_DIVERGENT
} cj_spread;

typedef struct cj_reading {
    cj_reads reads;
    bool by_warp;                /* it counts as uniform, with some reads of CJ_SPREAD_BY_WARP */
    const cj_instruction *worst; /* a load that is not uniform, or null */
} cj_reading;

typedef struct cj_readings {
    cj_reading *symbols; /* only those of reached constants mean anything */
    uint8_t *loads;      /* for each of the kernel's own instructions, the spread of its address */
} cj_readings;

/* The answer chooses homes and kinds of load, so a wrong one costs time and never a value. */
cj_status cj_ptx_divergence(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel,
                            const cj_flow *flow, cj_readings *readings);

/* ---- Values that are known when the code is written ---- */

/* Of a constant's first `size` bytes. Zero is nothing. */
typedef struct cj_known {
    const unsigned char *values;
    const unsigned char
        *mask; /* zero for each byte that is not known; null for the whole constant */
    size_t size;
} cj_known;

typedef struct cj_load {
    uint32_t symbol;
    uint64_t offset;
    uint32_t lanes, width; /* the second is in bytes, for each lane */
    bool is_signed;
} cj_load;

/* Whether the instruction loads from a constant at a fixed offset. */
bool cj_ptx_direct_load(const cj_instruction *in, cj_load *load);
/* Gives what one of its lanes reads, if that is known. */
bool cj_known_lane(const cj_known *known, const cj_load *load, uint32_t lane, uint64_t *bits);

/* Gives these flags for each register, where its value is better kept from the C++ compiler. */
enum { CJ_RISKY = 1, CJ_RISKY_IF_ZERO = 2 };
cj_status cj_ptx_find_risks(cj_arena *arena, const cj_function *function, const uint8_t **risks);

/* Gives a flag for each of the function's registers: whether it is used, and not only loaded. */
cj_status cj_ptx_find_read(cj_arena *arena, const cj_function *function, const bool **is_read);
/* The register that this lane of a load fills, if it has such a flag; else null. */
const cj_token *cj_ptx_lane_read(const cj_instruction *in, const bool *is_read, uint32_t lane);

/* ---- Checking each read of a table against its bounds ---- */

enum { CJ_MOST_CHECKED_TABLES = 8191 };

typedef struct cj_checked_table {
    const char *name;
    uint32_t number; /* from 1, in the order of the symbols; 0 for a symbol that is no table */
    uint32_t element_bytes; /* or 0 */
    size_t bytes;
    uint32_t size; /* the symbol that holds those instead, or CJ_NONE */
    bool is_whole; /* all its reads can be checked */
} cj_checked_table;

typedef struct cj_checks {
    const char *kernel, *file;
    const char *hidden_file;  /* as for cj_ptx_source_line() */
    uint32_t faults;          /* the symbol of the cj_faults */
    cj_checked_table *tables; /* for each symbol */
    uint32_t table_count;
    /* For each reached function and each of its registers, the tables that it may point into. Each
     * bit stands for every 64th. */
    uint64_t **shadowed;
} cj_checks;

/* Fills in `shadowed`, and each table's `is_whole`. */
cj_status cj_ptx_find_shadows(cj_arena *arena, const cj_ptx *ptx, const cj_flow *flow,
                              cj_checks *checks);

/* ---- Running many launches of a kernel as one ---- */

/* Completes "it cannot, because ...", or is null. */
const char *cj_ptx_batch_obstacle(const cj_ptx *ptx, const cj_flow *flow);
/* What an item takes up to the end of its arguments, or 0 if they cannot be laid out by their
 * sizes. */
size_t cj_ptx_item_bytes(const cj_function *kernel, const cj_type *args, size_t count);

/* ---- Writing one module's PTX: the flow's roots, what they reach, and its variables placed ----
 */

/* A new declaration for a variable, which its use must allow. In the bank and in params its
 * initialiser is dropped. In CJ_HOME_GLOBAL it stays the module's own, with its initialiser. */
typedef struct cj_placement {
    uint32_t symbol;
    cj_home home, slot_home; /* where the kernel reads it, and where it is declared */
    bool is_pointer;         /* what is declared is its address in global memory */
    size_t bytes, alignment;
    bool rides; /* instead of an address, that may be its offset in the window, plus 1 */
    /* Its `bytes` are only an upper bound. In params, the loops over it are peeled. In shared
     * memory, a 32-bit parameter after its address says how many to copy. */
    bool bounded;
    /* A parameter that functions need too. Each kernel starts by copying it to shared memory. */
    bool relayed;
    /* A parameter that may be all ones, for no value. A sized constant then has its initial value,
     * and a function that names a size traps. */
    bool optional;
    /* If the `slot_home` is CJ_HOME_CODE, this is all of it, and becomes its initialiser. The loops
     * over it are then peeled, if it is in the bank. */
    cj_known known;
    /* In a batch, where its slot lies in an item; else 0. What is no pointer is read from there. */
    size_t in_item;
} cj_placement;

typedef struct cj_ptx_text {
    const char *text;
    const char *after_header; /* within `text`, past .version, .target and .address_size */
} cj_ptx_text;

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement);

/* The constant that takes up the `guard_bytes`. */
#define CJ_GUARD_NAME "cj_guard"

/* Whether a kernel's parameters have global addresses, which serve reads at any index. */
static inline bool cj_ptx_has_window(const cj_ptx *ptx) {
    return ptx->arch >= 70 && ptx->version >= 77;
}

typedef struct cj_rewrite {
    /* They come in this order: in the bank after `guard_bytes` that stay empty, or after each
     * kernel's parameters. */
    const cj_placement *placements;
    size_t count;
    size_t guard_bytes;
    size_t window_bytes;     /* of a last parameter, for the tables that ride */
    const uint8_t *loads;    /* from cj_readings; null if all of a table's loads are to be alike */
    const cj_checks *checks; /* or null */
    bool batched;
} cj_rewrite;

cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, const cj_flow *flow,
                       const cj_rewrite *rewrite, cj_ptx_text *result);

/* The whole module as it is, but each unsized constant has `bytes`, and a guard comes before the
 * first. */
cj_status cj_ptx_write_sized(cj_arena *arena, const cj_ptx *ptx, size_t guard_bytes, size_t bytes,
                             const char **text);

#endif
