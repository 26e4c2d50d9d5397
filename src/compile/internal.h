/* The steps of a compile. */
#ifndef CJ_COMPILE_INTERNAL_H
#define CJ_COMPILE_INTERNAL_H

#include "binary/binary.h"
#include "compile/compile.h"

/* ---- Probes, and the symbols of a translation ---- */

/* Errors in probes bear this file name. Probe i is on line i + 1. */
#define CJ_PROBE_FILE "constjit probes"

typedef struct cj_probe {
    const char *name;
    bool is_kernel;
    bool may_be_missing; /* at global scope; then it finds nothing, and is no error */
} cj_probe;

typedef struct cj_probe_list {
    cj_probe *items;
    size_t count;
    size_t needed; /* the request's own come first, and the rest are guesses */
    cj_map names;
} cj_probe_list;

/* The probe's variable. It is named after what it asks, so a PTX shows which requests it answers.
 */
typedef struct cj_probe_name {
    char text[64];
} cj_probe_name;
cj_probe_name cj_name_probe(const char *name, bool is_kernel);

cj_status cj_list_probes(cj_arena *arena, const cj_request *request, cj_probe_list *list);
/* Adds the names that later requests may ask for: those that an earlier translation has, or if that
 * is null those that the text seems to declare. */
cj_status cj_guess_probes(cj_arena *arena, const cj_source *source, const cj_ptx *earlier,
                          cj_probe_list *list);
/* Drops those that the log has an error for, or if that is null all. */
void cj_drop_guesses(cj_probe_list *list, const char *log);
bool cj_has_probes(const cj_ptx *ptx, const cj_probe_list *list);
/* As a C++ expression. */
void cj_write_kernel_address(cj_text *out, const char *name);
cj_status cj_write_probes(cj_arena *arena, const cj_probe_list *list, const char **text);

/* The line of the probe that caused an error, or 0. */
unsigned long cj_probe_line(const char *error);

/* Fails with CJ_ERROR_NOT_FOUND, and suggests the nearest name. */
cj_status cj_fail_unknown(cj_arena *arena, const cj_ptx *ptx, cj_symbol_kind kind,
                          const char *name);

/* Whether the prelude made this symbol, to record that a kernel macro is applied to its pointee. */
bool cj_is_length_trace(const cj_symbol *symbol);
/* The same, for the row macros alone. */
bool cj_is_row_trace(const cj_symbol *symbol);

/* Why a variable or a constant cannot be given an address at launch, or null. */
const char *cj_pointer_obstacle(const cj_symbol *symbol, const cj_use *use);
/* The same for a variable, which must also start with a value that the host can write. */
const char *cj_variable_obstacle(const cj_symbol *symbol, const cj_use *use);

/* ---- What comes between the prelude and the source ---- */

/* Whether the source can see a length that the request gives. */
bool cj_compiles_lengths_in(const cj_request *request);

/* Writes the request's lengths and scalars. */
cj_status cj_write_settings(cj_text *out, const cj_request *request, cj_stand_in stand_in);

/* ---- One run of a compiler ---- */

#define CJ_PRELUDE_NAME "constjit_prelude.cuh"

/* How NVRTC reads a source. Each takes more than the one before, and the first that fits is used.
 */
typedef enum cj_dialect {
    CJ_DIALECT_MINIMAL, /* without the runtime's declarations, which take time */
    CJ_DIALECT_PLAIN,
    CJ_DIALECT_NVCC /* with what nvcc includes itself, and with unmarked functions on the device */
} cj_dialect;

typedef struct cj_compiler_job {
    const cj_target *target;
    const cj_source *source; /* its text is all that is compiled, after the prelude */
    cj_output output;        /* a cubin is made of assembly alone, so it has no prelude */
    const char *option;      /* one more, or null */
    bool secret;             /* the text must not reach a disk */

    /* These are for NVRTC. */
    cj_dialect dialect;
    bool rough;       /* the code need not be optimised */
    bool precompiles; /* the text has a CJ_PRECOMPILED_END */
    bool recurs;      /* other compiles of it are likely */
} cj_compiler_job;

/* Errors in the source are no failure here: they leave `code` null. */
cj_status cj_run_nvrtc(cj_arena *arena, const cj_compiler_job *job, cj_compiled *compiled);
cj_status cj_run_nvcc_for(cj_arena *arena, const cj_compiler_job *job, cj_history *history,
                          cj_compiled *compiled);

/* The job's text and headers, with these options. */
cj_status cj_describe_job(cj_arena *arena, const cj_compiler_job *job, cj_strings options,
                          cj_invocation *call);
/* What follows `compute_` or `sm_` for the job, such as "90a". */
cj_status cj_name_arch(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compiler_job *job,
                       const char **name);

/* Whether a later compile can use the headers that an earlier one has precompiled. */
bool cj_can_precompile(const cj_target *target);

/* A GPU that it does not know gets the PTX of an earlier one. */
cj_status cj_nvrtc_knows(const cj_target *target, bool *knows);

/* Fails as cj_fail_compile() does, and says what to do where the log shows that. */
cj_status cj_fail_with_advice(cj_arena *arena, const cj_request *request, const char *what,
                              const char *log);

/* ---- Linking ---- */

/* Whether the program has links, and they are all LTO-IR. */
cj_status cj_links_as_ir(cj_arena *arena, const cj_request *request, bool *as_ir);
/* Joins the source's LTO-IR and the links, into the unit's text. */
cj_status cj_link_ir(cj_arena *arena, const cj_request *request, cj_bytes ir, cj_unit *unit);
/* Joins the unit's text and the links, into its cubin. The text gains the links' variables. */
cj_status cj_link_binaries(cj_arena *arena, const cj_request *request, cj_unit *unit);

/* ---- Choosing each table's home, and laying the homes out ---- */

/* Left empty at the start of the bank, so that no table lies at address 0. */
enum { CJ_GUARD_BYTES = 256 };

/* A format, for a table and its home. */
#define CJ_NEEDS_ITS_LENGTH "\"%s\" is forced to %s, which needs its length"

/* A constant or a __device__ variable that the kernel uses. */
typedef struct cj_plan_table {
    const char *name;
    size_t bytes;         /* at least 1, unless it varies */
    size_t alignment;     /* raised by the plan */
    const char *pinned;   /* why it cannot move to params, or null */
    const char *anchored; /* why it cannot move to global memory, or null */
    uint32_t tag;         /* the caller's */
    cj_home wanted;       /* for an unbound one, only the bank is a demand */
    cj_reads reads;
    bool bound;     /* the launch supplies it; if not, it stays as the source declared it */
    bool kept;      /* its value comes from the program, not the launch */
    bool on_device; /* its value lies in device memory */
    bool varies;    /* its length is the launch's, so it must be in global memory */
    bool bounded;   /* its length is the launch's too, but at most `bytes` */
    bool escapes;   /* its address may outlast the kernel, or be written through */
    bool tied;      /* all such tables have one home */
    bool far;       /* code that cannot see the kernel's parameters needs its address */
    bool absent;    /* in a shared module: it has a slot, but this launch has no value for it */
    bool by_warp;   /* as in cj_reading */
    bool checked;   /* its reads are */
    cj_known known; /* if that is all of it, it is not `bound`, as its module has its value */

    /* Set by the plan. A bound table has a slot, in the bank or in params, that each launch fills.
     */
    bool has_pointer; /* its slot holds its address */
    bool rides;       /* or its place in the window */
    cj_home home, slot_home;
    const char *reason;
    size_t offset; /* within `slot_home` */
} cj_plan_table;

static inline bool cj_is_in_code(const cj_plan_table *table) {
    return table->known.values && !table->known.mask;
}

/* What it takes in its `slot_home`. */
static inline size_t cj_table_slot_bytes(const cj_plan_table *table) {
    if (!table->has_pointer)
        return table->bytes;
    return CJ_POINTER_BYTES + (table->bounded ? sizeof(uint32_t) : 0);
}

typedef struct cj_plan {
    cj_plan_table *tables;
    size_t count;
    size_t arg_bytes;     /* taken by the kernel's own parameters */
    size_t arg_alignment; /* the widest of those */
    size_t param_limit;   /* for those and the tables together */
    size_t most_window;   /* 0 for all the room that is left */
    bool has_window;      /* params can be read like global memory */

    /* Set by the plan. */
    size_t bank_bytes, param_bytes;
    size_t guard_bytes;  /* before the bank's first offset */
    size_t window_bytes; /* the last of the `param_bytes` */
} cj_plan;

/* Sorts the tables into the order in which they must be declared. */
cj_status cj_plan_homes(cj_plan *plan);
/* The same for tables that have their homes already. */
cj_status cj_plan_as_assigned(cj_plan *plan);
/* One that must stay in the bank holds back all that are tied to it. */
void cj_anchor_tied(cj_plan *plan);

/* ---- Placing: what a kernel uses, and where each table goes ---- */

typedef struct cj_layout {
    cj_flow flow;
    const bool *used; /* for each symbol, whether this kernel may use it */
    bool *indirect;   /* from cj_ptx_find_indirect(); null unless the module is a shared one */
    cj_size_symbol *sizes;
    cj_known *known;          /* for each symbol; zeros until cj_find_known() */
    uint32_t *value_of;       /* for each symbol, the index of the value bound to it, or CJ_NONE */
    cj_plan plan;             /* the tags of its tables are symbols */
    cj_placement *placements; /* for the tables that do not stay as declared */
    size_t placement_count;
    const uint8_t *loads;    /* from cj_readings, or null */
    const cj_checks *checks; /* or null */
    bool batched;
} cj_layout;

static inline cj_rewrite cj_rewrite_of(const cj_layout *layout) {
    return (cj_rewrite){layout->placements,
                        layout->placement_count,
                        layout->plan.guard_bytes,
                        layout->plan.window_bytes,
                        layout->loads,
                        layout->checks,
                        layout->batched};
}

static inline cj_placement cj_placement_of(const cj_plan_table *table) {
    return (cj_placement){.symbol = table->tag,
                          .home = table->home,
                          .slot_home = cj_is_in_code(table) ? CJ_HOME_CODE : table->slot_home,
                          .is_pointer = table->has_pointer,
                          .bytes = table->bytes,
                          .alignment = table->alignment,
                          .rides = table->rides,
                          .bounded = table->bounded,
                          .known = table->known};
}

/* Makes room, matches values with symbols and finds the sizes. */
cj_status cj_layout_start(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout);
cj_status cj_fail_unbound(const cj_request *request, const char *name);
/* For an unsized table that has a fixed share of a module's bank, and must stay there. */
cj_status cj_check_share(const cj_spec_table *given, const cj_plan_table *table, const char *module,
                         const char *why);
/* Fails if the size is of rows, and the spec's table with this index has none. */
cj_status cj_check_rows(const cj_request *request, cj_size_symbol size, uint32_t value,
                        const char *name);
/* Whether the reached code comes out the same with other stand-in lengths. */
cj_status cj_ignores_stand_in(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                              const bool *reached, bool *same);

/* ---- Baking ---- */

cj_status cj_find_known(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        cj_layout *layout);
/* Fails if the request has a table to bake. */
cj_status cj_refuse_baking(const cj_request *request, const char *why);

/* ---- Checked programs, and warnings ---- */

/* The first comes before the layout is started, and the second once that has its flow. */
cj_status cj_add_check_symbols(cj_arena *arena, const cj_request *request, cj_unit *unit);
cj_status cj_plan_checks(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                         cj_layout *layout);

static inline bool cj_is_checked(const cj_layout *layout, uint32_t symbol) {
    return layout->checks && layout->checks->tables[symbol].is_whole;
}

/* Gives lines of text. */
cj_status cj_find_warnings(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                           const cj_layout *layout, const char **warnings);

/* ---- Batches ---- */

/* For a layout that has its tables. Null if the kernel can be merged. */
const char *cj_why_unmerged(cj_arena *arena, const cj_unit *unit, const cj_layout *layout);
/* Fails unless `why` is null. */
cj_status cj_fail_unmerged(const char *why);
/* In the place of cj_plan_homes(). */
cj_status cj_plan_batch(cj_arena *arena, const cj_unit *unit, cj_layout *layout);

/* ---- The steps ---- */

typedef struct cj_cubin {
    const char *bytes;
    size_t size;
    const char *assembler; /* its name */
    const char *log;
} cj_cubin;

/* What a compile does where the source needs a length that the spec lacks. */
static inline cj_stand_in cj_stand_in_for(const cj_spec *spec) {
    return (cj_stand_in){CJ_STAND_IN_LENGTH, false, cj_spec_is_any_length(spec)};
}

/* One run of the program's front end, on the source and then the `probes`. Errors in those are no
 * failure here: they leave the unit's text null. */
cj_status cj_front_end(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       const char *probes, cj_unit *unit);
/* For a source that has errors. `plain` is the attempt that had no stand-in. */
cj_status cj_fail_source(cj_arena *arena, const cj_request *request, const cj_unit *failed,
                         const cj_unit *plain);
/* For an any-length variant that cannot be had. */
cj_status cj_fail_without_lengths(void);
/* Reads the probes of a unit whose PTX has been read. */
cj_status cj_read_probes(cj_arena *arena, const cj_request *request, cj_unit *unit);
/* Where the front end can use the request's values, it replaces both with ones that state them. */
cj_status cj_translate_with_values(cj_arena *arena, cj_request *request, cj_unit *unit);
cj_status cj_place_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout);
cj_status cj_needs_shared_module(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                                 bool *needs);
/* In the place of cj_place_tables(). It gives the unit the PTX that all such variants have. */
cj_status cj_place_shared(cj_arena *arena, const cj_request *request, cj_unit *unit,
                          cj_layout *layout);
/* Gives the unit the translation that has no probes, and no length that it can do without. */
cj_status cj_use_common_translation(cj_arena *arena, const cj_request *request, cj_unit *unit,
                                    cj_layout *layout);
/* In the place of placing, writing and assembling, for a unit that has its cubin. */
cj_status cj_place_in_cubin(cj_arena *arena, const cj_request *request, cj_unit *unit,
                            cj_layout *layout, cj_cubin *cubin);
cj_status cj_assemble(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                      const cj_layout *layout, const cj_ptx_text *ptx, cj_cubin *cubin);
cj_status cj_pack_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const cj_cubin *cubin, cj_image **image);

#endif
