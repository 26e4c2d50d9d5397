/* Cubins and fatbins, as far as the PTX that declares what they hold. */
#include "binary/binary.h"
#include "fuzz.h"
#include "ptx/ptx.h"

void fuzz(cj_arena *arena, const char *input, size_t size) {
    cj_bytes code = {input, size};
    cj_contents contents;
    cj_ptx ptx;
    const char *text = NULL;
    if (!cj_is_binary(code) || cj_choose_code(arena, "k", code, 90, &code, &(char){0}) != CJ_OK ||
        !cj_is_binary(code))
        return;
    REQUIRE(cj_read_cubin(arena, "k", code, &contents) == CJ_OK);
    REQUIRE(cj_declare_contents(arena, &contents, &text) == CJ_OK);
    if (cj_ptx_read(arena, text, &ptx) != CJ_OK)
        return;
    /* No name may add a declaration of its own. One function is the library's. */
    REQUIRE(ptx.symbol_count <= contents.count + 1);
    for (const cj_part *part = contents.parts; part < contents.parts + contents.count; part++)
        REQUIRE(part->kind != CJ_PART_CONSTANT ||
                ptx.symbols[cj_ptx_find(&ptx, part->name)].variable.bytes == part->bytes);
}
