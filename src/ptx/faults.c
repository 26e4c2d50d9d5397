/* Writes the function through which a checked kernel reports a read, and the names that it uses. It
 * copies those into the engine's cj_faults, so the host needs nothing of the kernel to word it. */
#include <inttypes.h>

#include "ptx/internal.h"

#define NAMES "cj$names"
#define SIGNATURE                                                                                 \
    ".func (.reg .b32 %cj_zero) " CJ_FAULT_FUNCTION "(.reg .b64 %cj_at, .reg .b64 %cj_end, .reg " \
    ".b64 %cj_tag, .reg .b64 %cj_faults, .reg .b32 %cj_file, .reg .b32 %cj_line, .reg .b32 "      \
    "%cj_item, .reg .b32 %cj_x, .reg .b32 %cj_y, .reg .b32 %cj_z)"

static const uint64_t seal_factor = 0x9E3779B97F4A7C15;

/* A seal grows with the square of the rest, so a sum of tags hardly ever has the right one. */
uint64_t cj_sealed(uint64_t plain) {
    return (plain * plain * seal_factor & ~CJ_TAG_BITS) | plain;
}

void cj_write_sealing(cj_text *out) {
    cj_text_printf(
        out,
        " mul.lo.u64 %%cj_seal, %%cj_plain, %%cj_plain; mul.lo.u64 %%cj_seal, %%cj_seal, %" PRIu64
        "; and.b64 %%cj_seal, %%cj_seal, %" PRIu64 "; or.b64 %%cj_seal, %%cj_seal, %%cj_plain;",
        seal_factor, ~CJ_TAG_BITS);
}

void cj_write_fault_prototype(cj_text *out) {
    cj_text_add(out, SIGNATURE ";\n");
}

/* The names are the kernel's, then each table's at its number, and then the files'. */
static size_t number_file(cj_writer *w, const char *path) {
    const char *const name = strchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t i = 0;
    while (i < w->files.count && strcmp(w->files.items[i], name) != 0)
        i++;
    w->out.failed |= i == w->files.count && cj_strings_add(w->out.arena, &w->files, name) != CJ_OK;
    return 1 + w->rewrite.checks->table_count + i;
}

void cj_write_fault_site(cj_writer *w, const cj_instruction *in) {
    const cj_checks *const checks = w->rewrite.checks;
    cj_source_line place;
    w->out.failed |=
        cj_ptx_source_line(w->out.arena, w->ptx, in, checks->hidden_file, &place) != CJ_OK;
    if (!place.file)
        place = (cj_source_line){checks->file, w->ptx->files.count > 0 ? 0 : in->opcode->line};
    cj_text_printf(&w->out, CJ_BASE_REGISTER ", %zu, %" PRIu64 ", %s", checks->faults,
                   number_file(w, place.file), place.line,
                   "%cj_item_number, %cj_block_x, %cj_block_y, %cj_block_z");
}

void cj_write_fault_place(cj_writer *w) {
    cj_text_add(&w->out, "\n\t.reg .b32 %cj_item_number, %cj_block_x, %cj_block_y, %cj_block_z;");
    if (w->rewrite.batched)
        cj_text_printf(&w->out, " ld.global.nc.u32 %%cj_item_number, [%%cj_item+%zu];",
                       offsetof(cj_item_head, number));
    else
        cj_text_add(&w->out, " mov.u32 %cj_item_number, 0;");
    for (const char *axis = "xyz"; *axis; axis++)
        cj_text_printf(&w->out, " mov.u32 %%cj_block_%c, %s%c;", *axis,
                       w->rewrite.batched ? "%cj_ctaid_" : "%ctaid.", *axis);
}

static void add_name(cj_text *names, const char *text, uint32_t element_bytes) {
    cj_fault_name name = {.element_bytes = element_bytes};
    memcpy(name.text, text, strnlen(text, sizeof name.text - 1));
    cj_text_add_bytes(names, &name, sizeof name);
}

static void write_names(cj_writer *w) {
    const cj_checks *const checks = w->rewrite.checks;
    cj_text names = {.arena = w->out.arena};
    add_name(&names, checks->kernel, 0);
    for (uint32_t i = 0; i < w->ptx->symbol_count; i++)
        if (checks->tables[i].number > 0)
            add_name(&names, checks->tables[i].name, checks->tables[i].element_bytes);
    for (size_t i = 0; i < w->files.count; i++)
        add_name(&names, w->files.items[i], 0);
    w->out.failed |= names.failed;
    cj_text_printf(&w->out, "\n.global .align 4 .b8 " NAMES "[%zu]", names.length);
    cj_write_initialiser(&w->out,
                         &(cj_known){(const unsigned char *)names.data, NULL, names.length});
    cj_text_add(&w->out, ";\n");
}

static void copy_name(cj_text *out, const char *number, size_t to) {
    cj_text_printf(out,
                   "\n\tmov.u64 %%cj_from, " NAMES "; mad.wide.u32 %%cj_from, %s, %zu, %%cj_from; "
                   "add.s64 %%cj_to, %%cj_faults, %zu; add.s64 %%cj_seal, %%cj_to, %zu;"
                   "\n$cj_name_%zu: .pragma \"nounroll\"; ld.global.u32 %%cj_word, [%%cj_from]; "
                   "st.global.u32 [%%cj_to], %%cj_word;"
                   "\n\tadd.s64 %%cj_from, %%cj_from, 4; add.s64 %%cj_to, %%cj_to, 4; "
                   "setp.ne.u64 %%cj_if, %%cj_to, %%cj_seal; @%%cj_if bra $cj_name_%zu;",
                   number, sizeof(cj_fault_name), to, sizeof(cj_fault_name), to, to);
}

static void write_details(cj_text *out) {
    static const struct {
        const char *from;
        size_t to;
    } words[] = {
        {"%cj_line", offsetof(cj_faults, line)},    {"%cj_item", offsetof(cj_faults, item)},
        {"%cj_row", offsetof(cj_faults, row)},      {"%cj_x", offsetof(cj_faults, block[0])},
        {"%cj_y", offsetof(cj_faults, block[1])},   {"%cj_z", offsetof(cj_faults, block[2])},
        {"%tid.x", offsetof(cj_faults, thread[0])}, {"%tid.y", offsetof(cj_faults, thread[1])},
        {"%tid.z", offsetof(cj_faults, thread[2])}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        cj_text_printf(out,
                       "\n\tmov.u32 %%cj_word, %s; st.global.u32 [%%cj_faults+%zu], %%cj_word;",
                       words[i].from, words[i].to);
    cj_text_printf(
        out,
        "\n\tst.global.u64 [%%cj_faults+%zu], %%cj_at; st.global.u64 [%%cj_faults+%zu], %%cj_end;",
        offsetof(cj_faults, offset), offsetof(cj_faults, bytes));
    copy_name(out, "0", offsetof(cj_faults, kernel));
    copy_name(out, "%cj_table", offsetof(cj_faults, table));
    copy_name(out, "%cj_file", offsetof(cj_faults, file));
}

/* It gives 1 if the read is out of bounds. The first thread to get here writes the details. */
void cj_write_fault_function(cj_writer *w) {
    cj_text *const out = &w->out;
    write_names(w);
    cj_text_printf(out,
                   "%s\n{\n\t.reg .b64 %%cj_plain, %%cj_seal, %%cj_from, %%cj_to; .reg .b32 "
                   "%%cj_table, %%cj_row, %%cj_word; .reg .pred %%cj_if;"
                   "\n\tmov.u32 %%cj_zero, 0; and.b64 %%cj_plain, %%cj_tag, %" PRIu64 ";",
                   SIGNATURE, CJ_TAG_BITS);
    cj_write_sealing(out);
    cj_text_printf(out,
                   "\n\tshr.u64 %%cj_from, %%cj_plain, %d; cvt.u32.u64 %%cj_table, %%cj_from; "
                   "cvt.u32.u64 %%cj_row, %%cj_plain; and.b32 %%cj_row, %%cj_row, %d;"
                   "\n\tsub.u32 %%cj_word, %%cj_table, 1; setp.ge.u32 %%cj_if, %%cj_word, %u; "
                   "setp.ne.or.u64 %%cj_if, %%cj_seal, %%cj_tag, %%cj_if; "
                   "setp.lt.or.u64 %%cj_if, %%cj_at, %%cj_end, %%cj_if; @%%cj_if ret;"
                   "\n\tmov.u32 %%cj_zero, 1; red.global.add.u64 [%%cj_faults+%zu], 1;"
                   "\n\tatom.global.cas.b32 %%cj_word, [%%cj_faults+%zu], %d, %d; "
                   "setp.ne.u32 %%cj_if, %%cj_word, %d; @%%cj_if ret;",
                   CJ_TAG_ROW_BITS, CJ_FAULT_IN_ROWS, w->rewrite.checks->table_count,
                   offsetof(cj_faults, count), offsetof(cj_faults, state), CJ_NO_FAULT,
                   CJ_FAULT_BEING_WRITTEN, CJ_NO_FAULT);
    write_details(out);
    cj_text_printf(out,
                   "\n\tmembar.sys; st.volatile.global.u32 [%%cj_faults+%zu], %d;\n\tret;\n}\n",
                   offsetof(cj_faults, state), CJ_FAULT_WRITTEN);
}
