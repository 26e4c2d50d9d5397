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

/* The register that is the whole operand, or null. */
static inline const cj_token *cj_operand_register(cj_operand operand) {
    return operand.end - operand.first == 1 && operand.first->kind == CJ_TOKEN_REGISTER
               ? operand.first
               : NULL;
}

/* Its opcode, or the @ of its guard. */
static inline const cj_token *cj_first_token(const cj_instruction *instruction) {
    const cj_token *const guard = instruction->guard;
    return guard ? guard - 1 - cj_token_is(guard - 1, "!") : instruction->opcode;
}

/* Whether it writes only its first operand, and equal operands give equal results. */
bool cj_ptx_is_pure(const cj_instruction *instruction);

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
/* False unless the whole operand is a constant integer. */
bool cj_operand_integer(cj_operand operand, uint64_t *value);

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

/* Whether the instruction turns a thread's index into its warp's, as threadIdx.x / 32 does. Call it
 * for each of a function's in turn. `roles` has a byte for each register, and starts zeroed. */
bool cj_ptx_numbers_warp(const cj_instruction *instruction, uint8_t *roles);

/* ---- Loads of known values ---- */

/* Fills in all but its address. */
cj_load cj_ptx_load_size(const cj_instruction *in);
/* Whether cj_write_known_lanes() leaves nothing for the instruction to do. */
bool cj_knows_whole_load(const cj_known *known, const cj_instruction *in, const cj_load *load);
void cj_write_known_lanes(cj_text *out, const cj_known *known, const cj_instruction *in,
                          const cj_load *load);
void cj_write_initialiser(cj_text *out, const cj_known *known);

/* ---- Loops of one block that step through bounded or baked tables ---- */

static inline bool cj_is_peeled(const cj_placement *table) {
    return table &&
           (table->slot_home == CJ_HOME_CODE ? table->home == CJ_HOME_BANK
                                             : table->bounded && table->home == CJ_HOME_PARAMS);
}

enum { CJ_MOST_TERMS = 4, CJ_MOST_STEPPING_LOADS = 64 };

/* The low 32 bits of a value, from those of registers at the top of a turn and of tables'
 * addresses. */
typedef struct cj_sum {
    bool known;
    uint32_t constant, count;
    struct {
        const cj_token *name;
        uint32_t factor;
    } terms[CJ_MOST_TERMS];
} cj_sum;

/* A load whose offset in its table grows by `step` in each turn. */
typedef struct cj_stepping_load {
    uint32_t instruction;
    const cj_placement *table;
    cj_sum offset;
    int32_t step;
    uint32_t bytes;
    int32_t start; /* the offset that its first turn is likely to have */
} cj_stepping_load;

/* A register that the loop changes only by adding this to it, once a turn. */
typedef struct cj_counter {
    const cj_token *name;
    uint64_t step;
    bool is_wide;
} cj_counter;

typedef struct cj_loop {
    const cj_token *label;
    uint32_t first, branch, end; /* instructions; those from `branch` on are its one or two jumps */

    /* The first one steps. Without `has_start` the others differ from it by constants, and their
     * `start` is that difference. */
    cj_stepping_load *loads;
    uint32_t load_count;
    bool has_start;

    cj_counter *counters;
    uint32_t counter_count;

    /* It goes round again while the `test` of these two sides gives `goes_on`. They come `pace`
     * closer in each turn, as the first rises towards the second or falls. */
    const cj_instruction *test;
    cj_sum sides[2];
    bool goes_on, rises;
    bool is_ordered, includes_limit; /* as < and <= are, unlike != */
    bool test_repeats;               /* its operands are unchanged at the end of a turn */
    uint32_t pace;
} cj_loop;

/* Lists them in order. `tables` has a placement or null for each symbol. */
cj_status cj_ptx_find_loops(cj_arena *arena, const cj_function *kernel, const uint32_t *targets,
                            const cj_placement *const *tables, cj_loop **loops, size_t *count);

/* ---- Parts of the text that is written ---- */

typedef struct cj_writer {
    cj_text out;
    const cj_ptx *ptx;
    const cj_flow *flow;
    cj_rewrite rewrite;
    const cj_placement **by_symbol;
    const cj_placement *tied; /* that of any tied constant, or null */
    uint32_t *loaded_in; /* for each symbol, the function that last loaded its address, plus 1 */
    uint32_t function;   /* the one whose body is being written */
    const char *from;    /* in the input, the first byte that is not written yet */
    bool has_relay;      /* in a batch: from cj_needs_relay() */
    const bool *is_read; /* with checks: from cj_ptx_find_read(), for the function at hand */
    bool *has_moved;     /* likewise: for each instruction, whether it is a load that moved up */
    cj_strings files;    /* with checks: those that they name */
} cj_writer;

static inline const char *cj_end_of(const cj_token *token) {
    return token->text + token->length;
}

static inline void cj_copy_until(cj_writer *w, const char *to) {
    cj_text_add_bytes(&w->out, w->from, (size_t)(to - w->from));
    w->from = to;
}

static inline void cj_replace(cj_writer *w, const cj_token *token, const char *text) {
    cj_copy_until(w, token->text);
    cj_text_add(&w->out, text);
    w->from = cj_end_of(token);
}

/* Where the variable itself lies. */
static inline cj_home cj_home_of(const cj_placement *placement) {
    return placement ? placement->home : CJ_HOME_BANK;
}

static inline bool cj_is_pointer_to_global(const cj_placement *placement) {
    return placement && (placement->is_pointer || placement->in_item) &&
           placement->home == CJ_HOME_GLOBAL;
}

/* Leaves the end of the function for the caller to copy. */
void cj_write_body(cj_writer *w, uint32_t index);

typedef struct cj_peeler {
    cj_text *out;
    const cj_ptx *ptx;
    size_t budget; /* instructions that may still be added */
    /* Writes one turn of the loop, without its jumps. `offsets` has one for each of the
     * loop's loads; a negative one stands for the load's own address. */
    void (*write_turn)(void *user, const cj_loop *loop, const int64_t *offsets);
    void *user;
} cj_peeler;

/* Writes what goes before the loop's label, if anything. What follows it must be given a label, by
 * cj_write_loop_end(). */
void cj_write_peeled(cj_peeler *peeler, const cj_function *kernel, const cj_loop *loop);
void cj_write_loop_end(cj_text *out, const cj_loop *loop);

/* Holds the address of the symbol with this index. For one in constant memory, it holds what turns
 * an address there into one for the data cache. */
#define CJ_BASE_REGISTER "%%cj_base_%u"
/* These follow a symbol's name: for the parameter that brings it to shared memory, for the one that
 * counts its bytes, and for the copy that has its initial value. */
#define CJ_INCOMING "$in"
#define CJ_COUNTED "$bytes"
#define CJ_INITIAL "$initial"

static inline bool cj_has_initial_copy(const cj_ptx *ptx, const cj_placement *placement) {
    return placement->optional && placement->is_pointer &&
           !ptx->symbols[placement->symbol].variable.unsized;
}

static inline const char *cj_space_of(cj_home home) {
    static const char *const spaces[] = {[CJ_HOME_BANK] = ".const",
                                         [CJ_HOME_PARAMS] = ".param",
                                         [CJ_HOME_GLOBAL] = ".global",
                                         [CJ_HOME_SHARED] = ".shared",
                                         [CJ_HOME_CODE] = ".const"};
    return spaces[home];
}

/* Where code reads the variable's slot. */
static inline const char *cj_slot_space(const cj_placement *placement) {
    if (placement->in_item)
        return ".global.nc";
    return cj_space_of(placement->relayed ? CJ_HOME_SHARED : placement->slot_home);
}

/* With its brackets. */
void cj_write_slot_address(cj_text *out, const cj_ptx *ptx, const cj_placement *slot);

/* What comes before a kernel's own code, to fill shared memory. */
void cj_write_entry(cj_text *out, const cj_ptx *ptx, const cj_rewrite *rewrite);
/* What comes before the code of a function that names the variable. */
void cj_write_preparation(cj_text *out, const cj_ptx *ptx, const cj_placement *placement,
                          bool in_kernel);
void cj_write_window_check(cj_text *out, size_t window_bytes);

/* ---- Batches: see batch.c ---- */

#define CJ_BATCH_PARAMS ".param .u64 cj$entries, .param .u32 cj$count"

/* Whether the functions need to know the item. */
bool cj_needs_relay(const cj_writer *w);
void cj_write_batch_globals(cj_writer *w);
void cj_write_item_prologue(cj_writer *w);
/* What a modifier becomes, or null if it stays. */
const char *cj_space_in_batch(const cj_writer *w, const cj_instruction *in,
                              const cj_token *modifier);
/* Replaces the token, if it is an argument or tells of the block. */
void cj_write_operand_in_batch(cj_writer *w, const cj_token *token);

/* ---- Checks: see checks.c ---- */

/* How an instruction makes a 64-bit register of others that may be addresses. */
typedef enum cj_derivation_kind {
    CJ_NOT_DERIVED,
    CJ_BY_COPY,
    CJ_BY_ARGUMENT, /* it loads a parameter */
    CJ_BY_NEGATION,
    CJ_BY_SUM, /* or difference */
    CJ_BY_INDEXING,
    CJ_BY_CHOICE,
    CJ_BY_ALIGNING,
    CJ_BY_ROW /* the instruction of kernels_src/checked.cuh */
} cj_derivation_kind;

typedef struct cj_derivation {
    cj_derivation_kind kind;
    const cj_token *to;
    cj_operand from[2]; /* each is a name or a number, perhaps plus a number */
    size_t count;
} cj_derivation;

cj_derivation cj_derivation_of(const cj_instruction *in);
/* Those that the token may point into, as in `shadowed`. */
uint64_t cj_tables_in(const cj_checks *checks, uint32_t function, const cj_token *token);
/* Null for what is no call. */
const cj_token *cj_callee_of(const cj_instruction *call);
/* The register whose 64 bits are the call's argument, or null. */
const cj_token *cj_argument_of(const cj_function *caller, const cj_instruction *call,
                               uint32_t position);

/* checks.c says what these are. */
typedef enum cj_shadow_part {
    CJ_SHADOW_OFFSET,
    CJ_SHADOW_LIMIT,
    CJ_SHADOW_TAG,
    CJ_SHADOW_PARTS
} cj_shadow_part;

static inline bool cj_has_shadow(const cj_writer *w, const cj_token *token) {
    return cj_tables_in(w->rewrite.checks, w->function, token) != 0;
}

static inline cj_operand cj_alone(const cj_token *token) {
    return (cj_operand){token, token + 1};
}

static inline void cj_write_tokens(cj_text *out, const cj_token *first, const cj_token *end) {
    if (first < end)
        cj_text_add_bytes(out, first->text, (size_t)(cj_end_of(end - 1) - first->text));
}

void cj_write_shadow(cj_writer *w, cj_operand o, cj_shadow_part which);
/* Returns false for a load that has been written already, with an earlier one. */
bool cj_open_check(cj_writer *w, const cj_instruction *in, const char *space);
void cj_close_check(cj_writer *w, const cj_instruction *in);

void cj_write_checks_prologue(cj_writer *w);
/* These surround each instruction. `space` is the one that it will load from, if it does. The first
 * returns as cj_open_check() does. */
bool cj_write_before_checked(cj_writer *w, const cj_instruction *in, const char *space);
void cj_write_after_checked(cj_writer *w, const cj_instruction *in);
/* What follows a function's own parameters. */
void cj_write_shadow_params(cj_writer *w, uint32_t function);

/* A tag has a row as cj_faults does, above that a table's number, and above that a seal. */
enum { CJ_TAG_ROW_BITS = 25 };
#define CJ_TAG_BITS ((UINT64_C(1) << 38) - 1)
uint64_t cj_sealed(uint64_t plain);
/* The same at run time, from %cj_plain into %cj_seal. */
void cj_write_sealing(cj_text *out);

/* It takes an offset, a size and a tag, and then what cj_write_fault_site() writes. That needs the
 * registers of cj_write_fault_place(). */
#define CJ_FAULT_FUNCTION "cj$fault"
void cj_write_fault_prototype(cj_text *out);
void cj_write_fault_place(cj_writer *w);
void cj_write_fault_site(cj_writer *w, const cj_instruction *in);
void cj_write_fault_function(cj_writer *w);

#endif
