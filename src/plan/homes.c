#include "plan/homes.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum {
    /* The widest load. Every bound table allows it, whatever its type. */
    VECTOR_BYTES = 16,
    /* Up to here a larger launch costs less than a launch and a copy. */
    SAVES_COPY_BYTES = 8192,
    /* Up to here a larger launch costs about nothing, even where it saves no copy. */
    FREE_BYTES = 512
};

size_t cj_param_limit(int arch, int ptx_version, int driver_version) {
    const bool large =
        arch >= 70 && ptx_version >= 81 && (driver_version == 0 || driver_version >= 12010);
    return large ? 32764 : 4096;
}

static size_t padded(const cj_table *table) {
    return cj_align_up(table->bytes, VECTOR_BYTES);
}

static void settle(cj_table *table, cj_home home, const char *reason) {
    table->home = home;
    table->reason = reason;
}

/* The launch's own tables come first and together, so that one copy serves them all. Unbound ones
 * come last, in the order of their tags. */
static int compare_tables(const void *left, const void *right) {
    const cj_table *const a = left;
    const cj_table *const b = right;
    if (a->bound != b->bound)
        return b->bound - a->bound;
    if (!a->bound)
        return (a->tag > b->tag) - (a->tag < b->tag);
    return a->stored != b->stored ? a->stored - b->stored : strcmp(a->name, b->name);
}

static void lay_out(cj_plan *plan) {
    plan->bank_bytes = 0;
    plan->param_bytes = plan->arg_bytes;
    for (cj_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home == CJ_HOME_AUTO)
            continue;
        const bool in_bank = table->home == CJ_HOME_BANK;
        size_t *const used = in_bank ? &plan->bank_bytes : &plan->param_bytes;
        table->offset = cj_align_up(*used, in_bank ? table->alignment : VECTOR_BYTES);
        *used = table->offset + table->bytes;
    }
}

static cj_status settle_given(cj_table *table) {
    if (table->bound && table->alignment < VECTOR_BYTES)
        table->alignment = VECTOR_BYTES;
    if (!table->bound)
        settle(table, CJ_HOME_BANK, "nothing is bound, so it keeps its initial value");
    else if (table->wanted == CJ_HOME_PARAMS && table->pinned)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" cannot move to params: %s; leave its home on auto, or use bank",
                       table->name, table->pinned);
    else if (table->wanted != CJ_HOME_AUTO)
        settle(table, table->wanted, "this home was asked for");
    else if (table->pinned)
        settle(table, CJ_HOME_BANK, table->pinned);
    else
        settle(table, CJ_HOME_AUTO, NULL);
    return CJ_OK;
}

/* What more tables may take, with room for the padding that each may add. */
static size_t param_room(const cj_plan *plan) {
    const size_t used = cj_align_up(plan->param_bytes, VECTOR_BYTES);
    return used < plan->param_limit ? plan->param_limit - used : 0;
}

/* If all the launch's tables can ride in it, it needs no copy. */
static void place_launch_tables(cj_plan *plan) {
    size_t bytes = 0;
    for (const cj_table *table = plan->tables; table < plan->tables + plan->count; table++)
        bytes += table->home == CJ_HOME_AUTO && !table->stored ? padded(table) : 0;
    if (bytes > SAVES_COPY_BYTES || bytes > param_room(plan))
        return;
    for (cj_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_AUTO && !table->stored)
            settle(table, CJ_HOME_PARAMS,
                   "the launch's tables are small enough to travel inside it");
    lay_out(plan);
}

static void place_rest(cj_plan *plan) {
    size_t room = param_room(plan) < FREE_BYTES ? param_room(plan) : FREE_BYTES;
    for (cj_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home != CJ_HOME_AUTO)
            continue;
        if (padded(table) <= room) {
            room -= padded(table);
            settle(table, CJ_HOME_PARAMS, "it is small enough to travel inside the launch");
        } else {
            settle(table, CJ_HOME_BANK,
                   table->stored ? "it is stored, so it is copied only when it changes"
                                 : "the launch's tables are too large to travel inside it");
        }
    }
    lay_out(plan);
}

static bool may_spill(const cj_table *table) {
    return table->home == CJ_HOME_BANK && table->bound && !table->pinned &&
           table->wanted == CJ_HOME_AUTO;
}

static void spill(cj_plan *plan) {
    while (plan->bank_bytes > CJ_BANK_BYTES) {
        cj_table *largest = NULL;
        for (cj_table *table = plan->tables; table < plan->tables + plan->count; table++)
            if (may_spill(table) && padded(table) <= param_room(plan) &&
                (!largest || table->bytes > largest->bytes))
                largest = table;
        if (!largest)
            return;
        settle(largest, CJ_HOME_PARAMS, "the bank is full");
        lay_out(plan);
    }
}

/* Lists what is in a home, and says whether anything was forced into it. */
static bool list_contents(const cj_plan *plan, cj_home home, size_t unlisted) {
    enum { MOST_LISTED = 32 };
    size_t listed = 0;
    size_t others = 0;
    bool forced = false;
    for (const cj_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home != home)
            continue;
        forced |= table->wanted == home;
        unlisted -= table->bytes;
        if (listed++ < MOST_LISTED)
            cj_error_append("\"%s\" %s, ", table->name, cj_digits(table->bytes).text);
        else
            others += table->bytes;
    }
    if (others > 0)
        cj_error_append("other tables %s, ", cj_digits(others).text);
    cj_error_append("padding %s; ", cj_digits(unlisted).text);
    return forced;
}

static cj_status check_limits(const cj_plan *plan) {
    bool forced = false;
    if (plan->param_bytes > plan->param_limit) {
        cj_error_start("%s bytes do not fit the %s bytes of a launch's parameters: arguments %s, ",
                       cj_digits(plan->param_bytes).text, cj_digits(plan->param_limit).text,
                       cj_digits(plan->arg_bytes).text);
        forced = list_contents(plan, CJ_HOME_PARAMS, plan->param_bytes - plan->arg_bytes);
    } else if (plan->bank_bytes > CJ_BANK_BYTES) {
        cj_error_start("%s bytes do not fit the %s-byte bank: ", cj_digits(plan->bank_bytes).text,
                       cj_digits(CJ_BANK_BYTES).text);
        forced = list_contents(plan, CJ_HOME_BANK, plan->bank_bytes);
    } else {
        return CJ_OK;
    }
    cj_error_append("%spass the largest as a pointer to device memory",
                    forced ? "leave homes on auto, or " : "");
    return CJ_ERROR_LIMIT;
}

cj_status cj_plan_homes(cj_plan *plan) {
    qsort(plan->tables, plan->count, sizeof *plan->tables, compare_tables);
    for (size_t i = 0; i < plan->count; i++)
        CJ_TRY(settle_given(&plan->tables[i]));
    lay_out(plan);
    place_launch_tables(plan);
    place_rest(plan);
    spill(plan);
    for (cj_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_PARAMS)
            table->alignment = VECTOR_BYTES;
    return check_limits(plan);
}
