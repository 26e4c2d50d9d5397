/* The steps of a compile. */
#ifndef CJ_COMPILE_INTERNAL_H
#define CJ_COMPILE_INTERNAL_H

#include "compile/compile.h"

/* ---- Probes, and the symbols of a translation ---- */

#define CJ_KERNEL_PROBE "cj_kernel_probe"
#define CJ_CONSTANT_PROBE "cj_constant_probe_%zu" /* with the table's index */

#define CJ_GUESS_NAMESPACE "cj_wrong_guess"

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

/* ---- One run of NVRTC ---- */

#define CJ_PRELUDE_NAME "constjit_prelude.cuh"

typedef struct cj_nvrtc_job {
    const cj_target *target;
    const cj_source *source;
    const char *prelude; /* comes before the source, or null */
    const char *kernel;  /* a name to look up, or null */
    bool to_cubin;       /* else to PTX */
    const char *option;  /* one more, or null */
} cj_nvrtc_job;

/* Errors in the source are no failure here: they leave `code` null. */
cj_status cj_run_nvrtc(cj_arena *arena, const cj_nvrtc_job *job, cj_compiled *compiled);

/* A GPU that it does not know gets the PTX of an earlier one. */
cj_status cj_nvrtc_knows(const cj_target *target, bool *knows);

/* ---- Choosing each table's home, and laying the homes out ---- */

enum {
    /* The widest load. Every bound table allows it, whatever its type. */
    CJ_VECTOR_BYTES = 16,
    /* Left empty at the start of the bank, so that no table lies at address 0. */
    CJ_GUARD_BYTES = 256
};

/* A constant or a __device__ variable that the kernel uses. */
typedef struct cj_plan_table {
    const char *name;
    size_t bytes;     /* at least 1, unless it varies */
    size_t alignment; /* raised by the plan */
    bool bound;       /* the launch supplies it; if not, it stays as the source declared it */
    bool kept;        /* its value comes from the program, not the launch */
    bool on_device;   /* its value lies in device memory */
    bool varies;      /* its length is the launch's, so it must be in global memory */
    bool tied;        /* all such tables have one home */
    bool far;         /* code that cannot see the kernel's parameters needs its address */
    bool absent;      /* in a shared module: it has a slot, but this launch has no value for it */
    cj_home wanted;   /* for an unbound one, only the bank is a demand */
    cj_reads reads;
    const char *pinned;   /* why it cannot move to params, or null */
    const char *anchored; /* why it cannot move to global memory, or null */
    uint32_t tag;         /* the caller's */

    /* Set by the plan. A bound table has a slot, in the bank or in params, that each launch fills.
     */
    cj_home home, slot_home;
    bool has_pointer; /* its slot holds its address */
    const char *reason;
    size_t offset; /* within `slot_home` */
} cj_plan_table;

/* What it takes in its `slot_home`. */
static inline size_t cj_table_slot_bytes(const cj_plan_table *table) {
    return table->has_pointer ? CJ_POINTER_BYTES : table->bytes;
}

typedef struct cj_plan {
    cj_plan_table *tables;
    size_t count;
    size_t arg_bytes;   /* taken by the kernel's own parameters */
    size_t param_limit; /* for those and the tables together */

    /* Set by the plan. */
    size_t bank_bytes, param_bytes;
    size_t guard_bytes; /* before the bank's first offset */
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
    uint32_t *value_of;       /* for each symbol, the index of the value bound to it, or CJ_NONE */
    cj_plan plan;             /* the tags of its tables are symbols */
    cj_placement *placements; /* for the tables that do not stay as declared */
    size_t placement_count;
} cj_layout;

static inline cj_placement cj_placement_of(const cj_plan_table *table) {
    return (cj_placement){.symbol = table->tag,
                          .home = table->home,
                          .slot_home = table->slot_home,
                          .is_pointer = table->has_pointer,
                          .bytes = table->bytes,
                          .alignment = table->alignment};
}

/* Makes room, matches values with symbols and finds the sizes. */
cj_status cj_layout_start(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout);
cj_status cj_fail_unbound(const cj_request *request, const char *name);
/* Fails if the size is of rows, and the spec's table with this index has none. */
cj_status cj_check_rows(const cj_request *request, cj_size_symbol size, uint32_t value,
                        const char *name);
/* Whether the reached code comes out the same with other stand-in lengths. */
cj_status cj_ignores_stand_in(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                              const bool *reached, bool *same);

/* ---- The steps ---- */

typedef struct cj_cubin {
    const char *bytes;
    size_t size;
    const char *assembler; /* its name */
    const char *log;
} cj_cubin;

/* What a compile does where the source needs a length that the spec lacks. */
#define CJ_COMPILE_STAND_IN ((cj_stand_in){CJ_STAND_IN_LENGTH, false})

/* Gives the unit its text. */
cj_status cj_front_end(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit);
/* Reads that, and the probes in it. */
cj_status cj_read_unit(cj_arena *arena, const cj_request *request, cj_unit *unit);
cj_status cj_place_tables(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_layout *layout);
cj_status cj_needs_shared_module(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                                 bool *needs);
/* In the place of cj_place_tables(). It gives the unit the PTX that all such variants have. */
cj_status cj_place_shared(cj_arena *arena, const cj_request *request, cj_unit *unit,
                          cj_layout *layout);
cj_status cj_assemble(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                      const cj_layout *layout, const cj_ptx_text *ptx, cj_cubin *cubin);
cj_status cj_pack_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const cj_cubin *cubin, cj_image **image);

#endif
