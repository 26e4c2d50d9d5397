/* Decides, from one translation, what a variant's kernel uses and where each constant goes. */
#ifndef CJ_BUILD_LAYOUT_H
#define CJ_BUILD_LAYOUT_H

#include "build/sizes.h"
#include "build/translate.h"
#include "plan/homes.h"
#include "ptx/write.h"

#define CJ_NEEDS_LENGTHS "the source uses a length as a constant expression"

typedef struct cj_layout {
    cj_flow flow;
    cj_size_symbol *sizes;
    uint32_t *value_of;       /* for each symbol, the index of the value bound to it, or CJ_NONE */
    cj_plan plan;             /* the tags of its tables are symbols */
    cj_placement *placements; /* for the tables that do not stay as declared */
    size_t placement_count;
} cj_layout;

static inline cj_placement cj_placement_of(const cj_table *table) {
    return (cj_placement){table->tag, table->slot_home, cj_table_has_pointer(table), table->bytes,
                          table->alignment};
}

cj_status cj_lay_out(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                     cj_layout *layout);

#endif
