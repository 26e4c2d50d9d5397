/* Writes copies of a loop's body before the loop, in which each load has its address as a number.
 *
 * The copies come in groups, with no test of the loop's own between them. On the way in, the code
 * works out how many turns are sure to come, runs to the end of the last group that those fill, and
 * leaves the rest to the loop. If it is not known where the loads start, there is a run of copies
 * for each offset within one step, and a jump leads to the right copy. */
#include <inttypes.h>

#include "ptx/internal.h"

/* A group costs two instructions, and about half a group is left to the slower loop. */
enum { MOST_LOADS_IN_GROUP = 32 };

typedef struct peeling {
    cj_peeler *peeler;
    cj_text *out;
    const cj_loop *loop;
    uint32_t id;     /* in its labels */
    uint32_t stride; /* of the first load, in bytes and without its sign */
    uint32_t turns;  /* in a group */
    uint32_t groups, runs;
} peeling;

/* A cvt takes the low half of a wider register. */
static void write_sum(const peeling *p, const char *to, const cj_sum *sum) {
    cj_text_printf(p->out, "\n\tmov.u32 %s, %" PRIu32 ";", to, sum->constant);
    for (uint32_t i = 0; i < sum->count; i++) {
        const cj_token *const name = sum->terms[i].name;
        if (name->kind == CJ_TOKEN_SYMBOL)
            cj_text_printf(p->out, " mov.u64 %%cj_wide, %s; cvt.u32.u64 %%cj_word, %%cj_wide;",
                           p->peeler->ptx->symbols[name->index].name);
        else
            cj_text_printf(p->out, " cvt.u32.u32 %%cj_word, %.*s;", (int)name->length, name->text);
        cj_text_printf(p->out, " mad.lo.u32 %s, %%cj_word, %" PRIu32 ", %s;", to,
                       sum->terms[i].factor, to);
    }
}

static void give_up_if(const peeling *p, const char *relation, const char *value, uint32_t number) {
    cj_text_printf(p->out,
                   "\n\tsetp.%s.u32 %%cj_if, %s, %" PRIu32 "; @%%cj_if bra $cj_loop_%" PRIu32 ";",
                   relation, value, number, p->id);
}

/* The assembler makes no shift of a division. */
static void divide(const peeling *p, const char *to, const char *from, uint32_t divisor) {
    const bool is_power = (divisor & (divisor - 1)) == 0;
    cj_text_printf(p->out, "\n\t%s.u32 %s, %s, %" PRIu32 ";", is_power ? "shr" : "div", to, from,
                   is_power ? (uint32_t)__builtin_ctz(divisor) : divisor);
}

/* Leaves in %cj_turns how many are sure to come. An overflow only makes that fewer. */
static void count_turns(const peeling *p) {
    const cj_loop *const loop = p->loop;
    write_sum(p, "%cj_x", &loop->sides[0]);
    write_sum(p, "%cj_y", &loop->sides[1]);
    if (loop->is_ordered) {
        cj_text_add(p->out, "\n\t");
        cj_write_tokens(p->out, loop->test->opcode, loop->test->operands);
        cj_text_printf(p->out, " %%cj_if, %%cj_x, %%cj_y; @%s%%cj_if bra $cj_loop_%" PRIu32 ";",
                       loop->goes_on ? "!" : "", p->id);
    }
    cj_text_printf(p->out, "\n\tsub.u32 %%cj_x, %s; add.u32 %%cj_x, %%cj_x, %" PRIu32 ";",
                   loop->rises ? "%cj_y, %cj_x" : "%cj_x, %cj_y",
                   2 * loop->pace - 1 + loop->includes_limit);
    divide(p, "%cj_turns", "%cj_x", loop->pace);
}

static void check_starts(const peeling *p) {
    for (uint32_t i = 0; i < p->loop->load_count; i++) {
        write_sum(p, "%cj_x", &p->loop->loads[i].offset);
        give_up_if(p, "ne", "%cj_x", (uint32_t)p->loop->loads[i].start);
    }
    cj_text_add(p->out, "\n\tmov.u32 %cj_first, 0;");
}

/* The first load's offset in the first turn of a run. Loops that count down tend to end at the
 * table's start, so those runs do. */
static int64_t start_of_run(const peeling *p, uint32_t run) {
    const cj_stepping_load *const load = p->loop->loads;
    if (p->loop->has_start)
        return load->start;
    int64_t lowest = 0;
    for (uint32_t i = 1; i < p->loop->load_count; i++)
        lowest = load[i].start < lowest ? load[i].start : lowest;
    const int64_t bottom = -lowest / load->bytes * load->bytes;
    return load->step > 0 ? bottom + (int64_t)run * load->bytes
                          : bottom + (int64_t)p->groups * p->turns * p->stride -
                                (int64_t)(run + 1) * load->bytes;
}

/* Leaves the turn to start at in %cj_first, and its place among all the copies in %cj_x. */
static void find_entry(const peeling *p) {
    const cj_stepping_load *const load = p->loop->loads;
    const uint32_t turns = p->groups * p->turns;
    write_sum(p, "%cj_x", &load->offset);
    cj_text_printf(p->out, "\n\tsub.u32 %%cj_x, %%cj_x, %" PRIu32 ";%s",
                   (uint32_t)start_of_run(p, 0), load->step > 0 ? "" : " neg.s32 %cj_x, %cj_x;");
    give_up_if(p, "ge", "%cj_x", turns * p->stride);
    divide(p, "%cj_first", "%cj_x", p->stride);
    divide(p, "%cj_x", "%cj_x", load->bytes);
}

/* Leaves in %cj_stop the group to stop before, and cuts %cj_turns to end there. */
static void find_stop(const peeling *p) {
    cj_text_add(p->out, "\n\tadd.u32 %cj_stop, %cj_first, %cj_turns;");
    divide(p, "%cj_stop", "%cj_stop", p->turns);
    cj_text_printf(p->out,
                   " min.u32 %%cj_stop, %%cj_stop, %" PRIu32
                   "; mul.lo.u32 %%cj_turns, %%cj_stop, %" PRIu32 ";"
                   "\n\tsetp.le.u32 %%cj_if, %%cj_turns, %%cj_first; @%%cj_if bra $cj_loop_%" PRIu32
                   "; sub.u32 %%cj_turns, %%cj_turns, %%cj_first;",
                   p->groups, p->turns, p->id);
}

static void write_jump(const peeling *p) {
    cj_text_printf(p->out, "\n$cj_turns_%" PRIu32 ": .branchtargets ", p->id);
    for (uint32_t i = 0; i < p->runs * p->groups * p->turns; i++)
        cj_text_printf(p->out, "%s$cj_turn_%" PRIu32 "_%" PRIu32, i > 0 ? ", " : "", p->id, i);
    cj_text_printf(p->out, ";\n\tbrx.idx %%cj_x, $cj_turns_%" PRIu32 ";", p->id);
}

/* The assembler refuses an address that no sound load could have, so such a load stays as it is. */
static void write_turn(const peeling *p, uint32_t run, uint32_t turn) {
    const cj_loop *const loop = p->loop;
    const int64_t shift = start_of_run(p, run) - loop->loads[0].start;
    int64_t offsets[CJ_MOST_STEPPING_LOADS];
    if (!loop->has_start)
        cj_text_printf(p->out, "\n$cj_turn_%" PRIu32 "_%" PRIu32 ":", p->id, turn * p->runs + run);
    for (uint32_t i = 0; i < loop->load_count; i++) {
        const cj_stepping_load *const load = &loop->loads[i];
        const int64_t offset = shift + load->start + (int64_t)turn * load->step;
        const bool is_sound =
            offset % load->bytes == 0 && offset + load->bytes <= (int64_t)load->table->bytes;
        offsets[i] = is_sound ? offset : -1;
    }
    p->peeler->write_turn(p->peeler->user, loop, offsets);
}

static void write_groups(const peeling *p) {
    for (uint32_t i = 0; i < p->runs * p->groups; i++) {
        const uint32_t group = i % p->groups;
        for (uint32_t turn = 0; turn < p->turns; turn++)
            write_turn(p, i / p->groups, group * p->turns + turn);
        if (group + 1 < p->groups)
            cj_text_printf(p->out, "setp.eq.u32 %%cj_if, %%cj_stop, %" PRIu32 "; @%%cj_if ",
                           group + 1);
        cj_text_printf(p->out, "bra $cj_out_%" PRIu32 ";", p->id);
    }
}

/* Counters are set anew after the groups, so the assembler can drop those that only count. */
static void save_counters(const peeling *p) {
    for (uint32_t i = 0; i < p->loop->counter_count; i++) {
        const cj_counter *const counter = &p->loop->counters[i];
        const int bits = counter->is_wide ? 64 : 32;
        cj_text_printf(p->out,
                       "\n\t.reg .b%d %%cj_count_%" PRIu32 "; cvt.u%d.u32 %%cj_count_%" PRIu32
                       ", %%cj_turns; mad.lo.s%d %%cj_count_%" PRIu32 ", %%cj_count_%" PRIu32
                       ", %" PRIu64 ", %.*s;",
                       bits, i, bits, i, bits, i, i, counter->step & UINT64_MAX >> (64 - bits),
                       (int)counter->name->length, counter->name->text);
    }
}

/* The last turn's test is the loop's own, and so are its jumps. */
static void write_way_out(const peeling *p, const cj_function *kernel) {
    const cj_loop *const loop = p->loop;
    cj_text_printf(p->out, "\n$cj_out_%" PRIu32 ":\n\t", p->id);
    for (uint32_t i = 0; i < loop->counter_count; i++)
        cj_text_printf(p->out, "mov.b%d %.*s, %%cj_count_%" PRIu32 "; ",
                       loop->counters[i].is_wide ? 64 : 32, (int)loop->counters[i].name->length,
                       loop->counters[i].name->text, i);
    if (loop->test_repeats)
        cj_write_tokens(p->out, loop->test->opcode, loop->test->end + 1);
    cj_text_add(p->out, "\n\t");
    cj_write_tokens(p->out, cj_first_token(&kernel->instructions[loop->branch]),
                    kernel->instructions[loop->end - 1].end + 1);
    cj_text_printf(p->out, "\n\tbra $cj_after_%" PRIu32 ";", p->id);
}

/* Says whether the budget has room for any of it. */
static bool choose_sizes(peeling *p) {
    const cj_loop *const loop = p->loop;
    const cj_stepping_load *const load = loop->loads;
    p->stride = (uint32_t)(load->step > 0 ? load->step : -load->step);
    p->runs = loop->has_start ? 1 : p->stride / load->bytes;
    if (p->stride % load->bytes != 0)
        return false;
    const size_t turns = (load->table->bytes + p->stride - 1) / p->stride;
    p->turns = 1;
    while (8 * p->turns * p->turns <= turns &&
           2 * p->turns * loop->load_count <= MOST_LOADS_IN_GROUP)
        p->turns *= 2;
    const size_t cost = (size_t)p->runs * p->turns * (loop->branch - loop->first);
    const size_t wanted = (turns + p->turns - 1) / p->turns;
    p->groups = (uint32_t)(wanted < p->peeler->budget / cost ? wanted : p->peeler->budget / cost);
    p->peeler->budget -= p->groups * cost;
    return p->groups > 0;
}

void cj_write_peeled(cj_peeler *peeler, const cj_function *kernel, const cj_loop *loop) {
    peeling p = {.peeler = peeler, .out = peeler->out, .loop = loop, .id = loop->first};
    if (!choose_sizes(&p))
        return;
    cj_text_add(p.out, "{ .reg .b32 %cj_x, %cj_y, %cj_word, %cj_turns, %cj_first, %cj_stop; "
                       ".reg .b64 %cj_wide; .reg .pred %cj_if;");
    count_turns(&p);
    (loop->has_start ? check_starts : find_entry)(&p);
    find_stop(&p);
    save_counters(&p);
    if (!loop->has_start)
        write_jump(&p);
    write_groups(&p);
    write_way_out(&p, kernel);
    cj_text_printf(p.out, "\n$cj_loop_%" PRIu32 ":\n\t}\n", p.id);
}

void cj_write_loop_end(cj_text *out, const cj_loop *loop) {
    cj_text_printf(out, "\n$cj_after_%" PRIu32 ":", loop->first);
}
