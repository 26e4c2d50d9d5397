/* Chooses each table's home, and lays the homes out. */
#include <stdlib.h>

#include "compile/internal.h"

enum {
    /* Up to here a larger launch costs less than a launch and a copy. */
    SAVES_COPY_BYTES = 8192,
    /* Up to here a larger launch costs about nothing, even where it saves no copy. */
    FREE_BYTES = 512
};

typedef struct planner {
    cj_plan *plan;
    bool estimated; /* its `param_bytes` may be too high */
} planner;

static const char asked_for[] = "this home was asked for";

static size_t padded(const cj_plan_table *table) {
    return cj_align_up(table->bytes, CJ_VECTOR_BYTES);
}

static void assign(cj_plan_table *table, cj_home home, const char *reason) {
    table->home = home;
    table->has_pointer = table->bound && (home == CJ_HOME_GLOBAL || home == CJ_HOME_SHARED);
    table->slot_home = home == CJ_HOME_SHARED ? CJ_HOME_PARAMS : home;
    table->reason = reason;
}

/* The launch's own tables come first and together, so that one copy serves them all. Unbound ones
 * come last, in the order of their tags. */
static int compare_tables(const void *left, const void *right) {
    const cj_plan_table *const a = left;
    const cj_plan_table *const b = right;
    if (a->bound != b->bound)
        return b->bound - a->bound;
    if (!a->bound)
        return (a->tag > b->tag) - (a->tag < b->tag);
    return a->kept != b->kept ? a->kept - b->kept : strcmp(a->name, b->name);
}

static size_t slot_alignment(const cj_plan_table *table) {
    if (table->has_pointer)
        return CJ_POINTER_BYTES;
    return table->home == CJ_HOME_PARAMS ? CJ_VECTOR_BYTES : table->alignment;
}

static void lay_out(cj_plan *plan) {
    plan->bank_bytes = 0;
    plan->param_bytes = plan->arg_bytes;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->slot_home != CJ_HOME_BANK && table->slot_home != CJ_HOME_PARAMS)
            continue;
        size_t *const used =
            table->slot_home == CJ_HOME_BANK ? &plan->bank_bytes : &plan->param_bytes;
        table->offset = cj_align_up(*used, slot_alignment(table));
        *used = table->offset + cj_table_slot_bytes(table);
    }
}

/* What more tables may take, with room for the padding that each may add. */
static size_t param_room(const cj_plan *plan) {
    const size_t used = cj_align_up(plan->param_bytes, CJ_VECTOR_BYTES);
    return used < plan->param_limit ? plan->param_limit - used : 0;
}

void cj_anchor_tied(cj_plan *plan) {
    bool held = false;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        held |= table->tied && (table->anchored || table->wanted == CJ_HOME_BANK);
    for (cj_plan_table *table = plan->tables; held && table < plan->tables + plan->count; table++)
        if (table->tied && !table->anchored)
            table->anchored = "a pointer may lead to it or to a table that stays in the bank";
}

static cj_status assign_forced(cj_plan_table *table) {
    if ((table->bound || cj_is_in_code(table)) && table->alignment < CJ_VECTOR_BYTES)
        table->alignment = CJ_VECTOR_BYTES;
    if (table->varies && cj_facts_of(table->wanted)->needs_length)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "there is no any-length variant, as " CJ_NEEDS_ITS_LENGTH
                       "; use exact or adaptive sizing",
                       table->name, cj_facts_of(table->wanted)->name);
    if (table->varies && table->anchored)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "there is no any-length variant, as \"%s\" cannot move to global memory: "
                       "%s; use exact or adaptive sizing",
                       table->name, table->anchored);
    const char *const pinned = table->on_device ? "its value is in device memory" : table->pinned;
    if (table->bound && table->wanted == CJ_HOME_PARAMS && pinned)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" cannot move to params: %s; leave its home on auto, or use bank",
                       table->name, pinned);
    if (table->bound && table->wanted == CJ_HOME_SHARED && (table->pinned || table->anchored))
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "\"%s\" cannot move to shared memory: %s; leave its home on auto, or use bank",
            table->name, table->pinned ? table->pinned : table->anchored);
    if (table->bound && table->wanted == CJ_HOME_GLOBAL && table->anchored)
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "\"%s\" cannot move to global memory: %s; leave its home on auto, or use bank",
            table->name, table->anchored);
    if (table->wanted == CJ_HOME_BANK || (cj_facts_of(table->wanted)->needs_length && table->bound))
        assign(table, table->wanted, asked_for);
    else
        assign(table, CJ_HOME_AUTO, NULL);
    return CJ_OK;
}

/* A layout for each pointer takes quadratic time, so an estimate serves while it leaves room. */
static bool take_pointer_room(planner *p) {
    if (p->estimated && param_room(p->plan) < CJ_VECTOR_BYTES)
        lay_out(p->plan);
    const bool fits = param_room(p->plan) >= CJ_VECTOR_BYTES;
    p->plan->param_bytes += fits ? CJ_VECTOR_BYTES : 0;
    p->estimated = fits;
    return fits;
}

static void assign_global(planner *p, cj_plan_table *table, const char *reason) {
    assign(table, CJ_HOME_GLOBAL, reason);
    if (table->bound)
        table->slot_home = !table->far && take_pointer_room(p) ? CJ_HOME_PARAMS : CJ_HOME_BANK;
}

static void move_to_global(planner *p, cj_plan_table *table, const char *reason) {
    const cj_plan *const plan = p->plan;
    assign_global(p, table, reason);
    for (cj_plan_table *other = plan->tables; table->tied && other < plan->tables + plan->count;
         other++)
        if (other->tied && other->home != CJ_HOME_GLOBAL)
            assign_global(p, other, "a pointer may lead to it or to a table in global memory");
}

/* Constant memory serves a warp one address at a time. Global memory is at worst about half as
 * fast, so it is also the safe home. */
static const char *reason_for_global(const cj_plan_table *table) {
    if (table->varies)
        return "each launch gives its length";
    if (table->wanted == CJ_HOME_GLOBAL)
        return asked_for;
    if (table->checked)
        return "its reads are checked";
    if (table->reads == CJ_READS_DIVERGENT)
        return "the threads of a warp read it at different addresses";
    return table->reads == CJ_READS_UNKNOWN
               ? "the threads of a warp may read it at different addresses"
               : NULL;
}

/* With a window, params serve each read in the way that suits it. */
static bool may_go_to_params(const cj_plan *plan, const cj_plan_table *table) {
    return table->bound && !table->pinned && !table->on_device && !table->varies &&
           !table->checked && table->wanted == CJ_HOME_AUTO &&
           (!reason_for_global(table) ||
            (plan->has_window && !table->anchored && table->alignment <= CJ_VECTOR_BYTES));
}

/* Leaves open only the tables that could go to params. */
static void place_by_use(planner *p, cj_plan_table *table) {
    const char *const reason = reason_for_global(table);
    if (table->home == CJ_HOME_GLOBAL && reason)
        table->reason = reason;
    if (table->home != CJ_HOME_AUTO || may_go_to_params(p->plan, table))
        return;
    if (reason && !table->anchored)
        move_to_global(p, table, reason);
    else if (reason)
        assign(table, CJ_HOME_BANK, table->anchored);
    else if (!table->bound)
        assign(table, CJ_HOME_BANK, "nothing is bound, so it keeps its initial value");
    else if (table->pinned)
        assign(table, CJ_HOME_BANK, table->pinned);
    else
        assign(table, CJ_HOME_BANK,
               "its value is in device memory, so it cannot travel inside the launch");
}

static bool is_open_and_own(const cj_plan_table *table, bool only_uniform) {
    return table->home == CJ_HOME_AUTO && !table->kept &&
           !(only_uniform && reason_for_global(table));
}

/* If all the launch's tables can ride in it, it needs no copy. If the uniform ones can, it needs
 * none to the bank. */
static void place_launch_tables(cj_plan *plan, bool only_uniform) {
    size_t bytes = 0;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        bytes += is_open_and_own(table, only_uniform) ? padded(table) : 0;
    if (bytes > SAVES_COPY_BYTES || bytes > param_room(plan))
        return;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (is_open_and_own(table, only_uniform))
            assign(table, CJ_HOME_PARAMS,
                   "the launch's tables are small enough to travel inside it");
    lay_out(plan);
}

static void place_rest(cj_plan *plan) {
    size_t room = param_room(plan) < FREE_BYTES ? param_room(plan) : FREE_BYTES;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home != CJ_HOME_AUTO)
            continue;
        if (padded(table) <= room) {
            room -= padded(table);
            assign(table, CJ_HOME_PARAMS, "it is small enough to travel inside the launch");
        } else if (!reason_for_global(table)) {
            assign(table, CJ_HOME_BANK,
                   table->kept ? "it is stored, so it is copied only when it changes"
                               : "the launch's tables are too large to travel inside it");
        }
    }
    lay_out(plan);
    planner p = {plan, false};
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_AUTO)
            move_to_global(&p, table, reason_for_global(table));
    lay_out(plan);
}

/* An address in the window is good only while its kernel runs. */
static bool may_ride(const cj_plan_table *table) {
    return table->has_pointer && table->slot_home == CJ_HOME_PARAMS && !table->kept &&
           !table->on_device && !table->escapes && table->alignment <= CJ_VECTOR_BYTES &&
           (table->home == CJ_HOME_SHARED || (table->varies && table->wanted == CJ_HOME_AUTO));
}

/* It takes all the room that is left, as a launch pays only for the part that it fills. On some
 * GPUs parameters start at an odd multiple of 16, so an argument that is aligned to more moves them
 * on. */
static void add_window(cj_plan *plan) {
    const size_t shift = plan->arg_alignment > CJ_VECTOR_BYTES ? plan->arg_alignment : 0;
    if (!plan->has_window || param_room(plan) < FREE_BYTES + shift)
        return;
    const size_t left = (param_room(plan) - shift) / CJ_VECTOR_BYTES * CJ_VECTOR_BYTES;
    const size_t room =
        plan->most_window > 0 && plan->most_window < left ? plan->most_window : left;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        table->rides = may_ride(table);
        if (table->rides)
            plan->window_bytes = room;
    }
    if (plan->window_bytes > 0)
        plan->param_bytes = cj_align_up(plan->param_bytes, CJ_VECTOR_BYTES) + plan->window_bytes;
}

static int compare_sizes(const void *left, const void *right) {
    const cj_plan_table *const a = *(cj_plan_table *const *)left;
    const cj_plan_table *const b = *(cj_plan_table *const *)right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : (a > b) - (a < b);
}

/* Moves the largest tables out until the rest fit. A layout is made only once they might. */
static void spill_among(cj_plan *plan, size_t room, cj_plan_table **movable) {
    size_t count = 0;
    size_t widest = CJ_POINTER_BYTES;
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->home == CJ_HOME_BANK && table->wanted != CJ_HOME_BANK && !table->anchored)
            movable[count++] = table;
        if (table->home == CJ_HOME_BANK && table->alignment > widest)
            widest = table->alignment;
    }
    qsort(movable, count, sizeof(cj_plan_table *), compare_sizes);
    planner p = {plan, false};
    size_t most_freed = 0;
    for (size_t i = 0; i < count && plan->bank_bytes > room; i++) {
        cj_plan_table *const table = movable[i];
        if (table->home != CJ_HOME_BANK)
            continue;
        move_to_global(&p, table,
                       table->bytes > CJ_BANK_BYTES ? "it is too large for the bank"
                                                    : "the bank is full");
        most_freed += cj_align_up(table->bytes + table->alignment - 1, widest);
        if (table->tied || plan->bank_bytes <= room + most_freed) {
            lay_out(plan);
            most_freed = 0;
        }
    }
    lay_out(plan);
}

/* Tables that are only indexed may fill the bank, as no code can tell where they lie. */
static cj_status spill(cj_plan *plan) {
    size_t room = CJ_BANK_BYTES;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        room = table->home == CJ_HOME_BANK && table->pinned ? CJ_BANK_BYTES - CJ_GUARD_BYTES : room;
    if (plan->bank_bytes <= room)
        return CJ_OK;
    cj_plan_table **const movable = calloc(plan->count, sizeof(cj_plan_table *));
    if (!movable)
        return cj_fail_memory();
    spill_among(plan, room, movable);
    free(movable);
    return CJ_OK;
}

/* Lists what is in a home, and says how to make room. */
static void list_contents(const cj_plan *plan, cj_home home, size_t unlisted) {
    enum { MOST_LISTED = 32 };
    size_t listed = 0;
    size_t others = 0;
    const cj_plan_table *largest = NULL;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        if (table->slot_home != home)
            continue;
        const size_t bytes = cj_table_slot_bytes(table);
        largest = !largest || bytes > cj_table_slot_bytes(largest) ? table : largest;
        unlisted -= bytes;
        if (listed++ < MOST_LISTED)
            cj_error_append("\"%s\" %s, ", table->name, cj_digits(bytes).text);
        else
            others += bytes;
    }
    if (others > 0)
        cj_error_append("other tables %s, ", cj_digits(others).text);
    cj_error_append("padding %s; ", cj_digits(unlisted).text);
    if (largest && largest->wanted == home)
        cj_error_append("leave homes on auto, or use global");
    else if (largest && largest->anchored)
        cj_error_append("\"%s\" cannot move to global memory: %s", largest->name,
                        largest->anchored);
    else
        cj_error_append("pass the largest as a pointer to device memory");
}

static cj_status check_shared(const cj_plan *plan) {
    size_t bytes = 0;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        bytes += table->home == CJ_HOME_SHARED ? padded(table) : 0;
        if (bytes > CJ_SHARED_BYTES)
            return cj_fail(
                CJ_ERROR_LIMIT,
                "with \"%s\", the tables in shared memory take %s bytes, and a kernel may "
                "declare %s; leave its home on auto, or use global",
                table->name, cj_digits(bytes).text, cj_digits(CJ_SHARED_BYTES).text);
    }
    return CJ_OK;
}

static cj_status check_limits(const cj_plan *plan) {
    if (plan->param_bytes > plan->param_limit) {
        cj_error_start("%s bytes do not fit the %s bytes of a launch's parameters: arguments %s, ",
                       cj_digits(plan->param_bytes).text, cj_digits(plan->param_limit).text,
                       cj_digits(plan->arg_bytes).text);
        list_contents(plan, CJ_HOME_PARAMS, plan->param_bytes - plan->arg_bytes);
    } else if (plan->bank_bytes > CJ_BANK_BYTES) {
        cj_error_start("%s bytes do not fit the %s-byte bank: ", cj_digits(plan->bank_bytes).text,
                       cj_digits(CJ_BANK_BYTES).text);
        list_contents(plan, CJ_HOME_BANK, plan->bank_bytes);
    } else {
        return CJ_OK;
    }
    return CJ_ERROR_LIMIT;
}

/* It is a multiple of every alignment, so that offsets stand. It shrinks if room is short. */
static cj_status add_guard(cj_plan *plan) {
    size_t widest = 0;
    CJ_TRY(check_limits(plan));
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_BANK && table->alignment > widest)
            widest = table->alignment;
    if (widest == 0)
        return CJ_OK;
    widest = cj_align_up(widest, CJ_POINTER_BYTES);
    const size_t wanted = cj_align_up(CJ_GUARD_BYTES, widest);
    const size_t room = (CJ_BANK_BYTES - plan->bank_bytes) / widest * widest;
    plan->guard_bytes = wanted < room ? wanted : room;
    return CJ_OK;
}

cj_status cj_plan_as_assigned(cj_plan *plan) {
    qsort(plan->tables, plan->count, sizeof *plan->tables, compare_tables);
    lay_out(plan);
    return add_guard(plan);
}

cj_status cj_plan_homes(cj_plan *plan) {
    qsort(plan->tables, plan->count, sizeof *plan->tables, compare_tables);
    cj_anchor_tied(plan);
    for (size_t i = 0; i < plan->count; i++)
        CJ_TRY(assign_forced(&plan->tables[i]));
    lay_out(plan);
    planner p = {plan, false};
    for (size_t i = 0; i < plan->count; i++)
        place_by_use(&p, &plan->tables[i]);
    lay_out(plan);
    place_launch_tables(plan, false);
    place_launch_tables(plan, true);
    place_rest(plan);
    CJ_TRY(spill(plan));
    CJ_TRY(check_shared(plan));
    add_window(plan);
    for (cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->home == CJ_HOME_PARAMS)
            table->alignment = CJ_VECTOR_BYTES;
    return add_guard(plan);
}
