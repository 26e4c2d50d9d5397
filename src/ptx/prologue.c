/* The code that comes before a function's own: it finds the tables, and fills shared memory. */
#include "ptx/internal.h"

void cj_write_slot_address(cj_text *out, const cj_ptx *ptx, const cj_placement *slot) {
    if (slot->in_item)
        cj_text_printf(out, "[%%cj_item+%zu]", slot->in_item);
    else
        cj_text_printf(out, "[%s%s]", ptx->symbols[slot->symbol].name,
                       slot->home == CJ_HOME_SHARED ? CJ_INCOMING : "");
}

/* A register then stands wherever the name did. The assembler moves its load to where it is used.
 */
static void load_base(cj_text *out, const cj_ptx *ptx, const cj_placement *slot) {
    const uint32_t i = slot->symbol;
    const char *const name = ptx->symbols[i].name;
    cj_text_printf(out, "\n\t.reg .b64 " CJ_BASE_REGISTER ";\n\t", i);
    if (!slot->is_pointer) {
        cj_text_printf(out, "add.s64 " CJ_BASE_REGISTER ", %%cj_item, %zu;", i, slot->in_item);
        return;
    }
    cj_text_printf(out, "ld%s.u64 " CJ_BASE_REGISTER ", ", cj_slot_space(slot), i);
    cj_write_slot_address(out, ptx, slot);
    cj_text_add(out, ";");
    if (cj_has_initial_copy(ptx, slot))
        cj_text_printf(out,
                       "\n\t{ .reg .pred %%cj_absent; setp.eq.s64 %%cj_absent, " CJ_BASE_REGISTER
                       ", -1; @%%cj_absent cvta.global.u64 " CJ_BASE_REGISTER ", %s" CJ_INITIAL
                       "; }",
                       i, i, name);
    /* The PTX ISA puts the parameters inside the global window, under "Generic Addressing". */
    if (slot->rides)
        cj_text_printf(
            out,
            "\n\t{ .reg .b64 %%cj_far; .reg .pred %%cj_rides; and.b64 %%cj_far, " CJ_BASE_REGISTER
            ", 1; setp.ne.u64 %%cj_rides, %%cj_far, 0;"
            "\n\tmov.u64 %%cj_far, " CJ_WINDOW_NAME "; cvta.param.u64 %%cj_far, %%cj_far; "
            "@%%cj_rides add.s64 " CJ_BASE_REGISTER ", " CJ_BASE_REGISTER ", %%cj_far; }",
            i, i, i);
    cj_text_printf(out, "\n\tcvta.to.global.u64 " CJ_BASE_REGISTER ", " CJ_BASE_REGISTER ";", i, i);
    /* This drops the mark of an offset. It also shows the assembler that wide loads are allowed. */
    if (slot->rides)
        cj_text_printf(out, "\n\tand.b64 " CJ_BASE_REGISTER ", " CJ_BASE_REGISTER ", -16;", i, i);
}

static void trap_if_absent(cj_text *out, const cj_ptx *ptx, const cj_placement *size) {
    cj_text_printf(out,
                   "\n\t{ .reg .b32 %%cj_word; .reg .pred %%cj_absent; ld%s.b32 %%cj_word, [%s]; "
                   "setp.eq.s32 %%cj_absent, %%cj_word, -1; @%%cj_absent trap; }",
                   cj_slot_space(size), ptx->symbols[size->symbol].name);
}

void cj_write_preparation(cj_text *out, const cj_ptx *ptx, const cj_placement *placement,
                          bool in_kernel) {
    if (cj_is_pointer_to_global(placement))
        load_base(out, ptx, placement);
    else if (placement->optional && !in_kernel)
        trap_if_absent(out, ptx, placement);
}

/* Every thread writes the same bytes before it reads them, so no barrier is needed. */
static void relay(cj_text *out, const cj_ptx *ptx, const cj_placement *slot) {
    const char *const name = ptx->symbols[slot->symbol].name;
    const char *const type = slot->is_pointer ? ".b64" : ".b32";
    cj_text_printf(out,
                   "\n\t{ .reg %s %%cj_word; ld.param%s %%cj_word, [%s" CJ_INCOMING
                   "]; st.volatile.shared%s [%s], %%cj_word; }",
                   type, type, name, type, name);
}

/* The block's threads copy pieces of this width, from `start` on, for as long as one fits. */
static void copy_pieces(cj_text *out, uint32_t symbol, int width, const char *start) {
    const char *const type = width == 1 ? ".u8" : ".v4.b32";
    const char *const piece = width == 1 ? "%cj_v0" : "{%cj_v0, %cj_v1, %cj_v2, %cj_v3}";
    cj_text_printf(
        out,
        "\n\tmad.lo.u32 %%cj_at, %%cj_thread, %d, %s;"
        "\n$cj_copy_%u_%d:"
        "\n\tadd.u32 %%cj_v0, %%cj_at, %d; setp.gt.u32 %%cj_done, %%cj_v0, %%cj_bytes;"
        "\n\t@%%cj_done bra $cj_copied_%u_%d;"
        "\n\tcvt.u64.u32 %%cj_far, %%cj_at; add.s64 %%cj_far, %%cj_far, " CJ_BASE_REGISTER
        "; ld.global.nc%s %s, [%%cj_far];"
        "\n\tadd.u32 %%cj_near, %%cj_table, %%cj_at; st.shared%s [%%cj_near], %s;"
        "\n\tmad.lo.u32 %%cj_at, %%cj_threads, %d, %%cj_at; bra $cj_copy_%u_%d;"
        "\n$cj_copied_%u_%d:",
        width, start, symbol, width, width, symbol, width, symbol, type, piece, type, piece, width,
        symbol, width, symbol, width);
}

static void copy_to_shared(cj_text *out, const cj_ptx *ptx, const cj_placement *table) {
    const char *const name = ptx->symbols[table->symbol].name;
    load_base(out, ptx, table);
    cj_text_printf(
        out,
        "\n\t{ .reg .b32 %%cj_thread, %%cj_threads, %%cj_table, %%cj_bytes, %%cj_at, %%cj_near, "
        "%%cj_v<4>; .reg .b64 %%cj_far; .reg .pred %%cj_done;"
        "\n\tmov.u32 %%cj_v0, %%tid.z; mov.u32 %%cj_v1, %%ntid.y; mov.u32 %%cj_v2, %%tid.y; "
        "mad.lo.u32 %%cj_thread, %%cj_v0, %%cj_v1, %%cj_v2;"
        "\n\tmov.u32 %%cj_v0, %%ntid.x; mov.u32 %%cj_v2, %%tid.x; "
        "mad.lo.u32 %%cj_thread, %%cj_thread, %%cj_v0, %%cj_v2;"
        "\n\tmov.u32 %%cj_v2, %%ntid.z; mul.lo.u32 %%cj_threads, %%cj_v0, %%cj_v1; "
        "mul.lo.u32 %%cj_threads, %%cj_threads, %%cj_v2;"
        "\n\tmov.u32 %%cj_table, %s; ",
        name);
    if (table->bounded)
        cj_text_printf(out, "ld.param.u32 %%cj_bytes, [%s" CJ_COUNTED "];", name);
    else
        cj_text_printf(out, "mov.u32 %%cj_bytes, %zu;", table->bytes);
    copy_pieces(out, table->symbol, 16, "0");
    cj_text_add(out, "\n\tand.b32 %cj_at, %cj_bytes, -16;");
    copy_pieces(out, table->symbol, 1, "%cj_at");
    cj_text_add(out, "\n\t}");
}

/* No thread can have returned yet, so all of them reach the barrier. */
void cj_write_entry(cj_text *out, const cj_ptx *ptx, const cj_rewrite *rewrite) {
    bool copied = false;
    for (size_t i = 0; i < rewrite->count; i++) {
        const cj_placement *const slot = &rewrite->placements[i];
        if (slot->relayed)
            relay(out, ptx, slot);
        if (slot->home == CJ_HOME_SHARED)
            copy_to_shared(out, ptx, slot);
        copied |= slot->home == CJ_HOME_SHARED;
    }
    cj_text_add(out, copied ? "\n\tbar.sync 0;" : "");
}

void cj_write_window_check(cj_text *out, size_t window_bytes) {
    cj_text_printf(out,
                   "\n.visible .global .u32 " CJ_CHECK_SUM " = 1;"
                   "\n.visible .entry " CJ_CHECK_KERNEL
                   "(.param .u64 cj_at, .param .align 16 .b8 " CJ_WINDOW_NAME "[%zu])\n{"
                   "\n\t.reg .b64 %%at, %%far; .reg .b32 %%word;"
                   "\n\tld.param.u64 %%at, [cj_at]; mov.u64 %%far, " CJ_WINDOW_NAME
                   "; cvta.param.u64 %%far, %%far;"
                   "\n\tcvta.to.global.u64 %%far, %%far; add.s64 %%far, %%far, %%at;"
                   "\n\tld.global.nc.u32 %%word, [%%far]; red.global.add.u32 [" CJ_CHECK_SUM
                   "], %%word;\n\tret;\n}\n",
                   window_bytes);
}
