/* Has the compiler work out a constant expression, as the initialiser of a probe. */
#include "compile/internal.h"

#define VALUE_PROBE CJ_PROBE_PREFIX "of_expression"

static cj_status read_value(cj_arena *arena, const char *text, size_t bytes, void *out) {
    cj_ptx ptx;
    CJ_TRY(cj_ptx_read(arena, text, &ptx));
    const uint32_t index = cj_ptx_find(&ptx, VALUE_PROBE);
    if (index == CJ_NONE)
        return cj_fail(CJ_ERROR_COMPILE, "the compiler stopped before the end of the source");
    const cj_symbol *const probe = &ptx.symbols[index];
    if (probe->variable.bytes != bytes)
        return cj_fail(CJ_ERROR_MISMATCH, "the expression has %s bytes, but %s were asked for",
                       cj_digits(probe->variable.bytes).text, cj_digits(bytes).text);
    cj_ptx_initial_bytes(probe, out, bytes);
    return CJ_OK;
}

cj_status cj_evaluate(cj_arena *arena, const cj_request *request, const cj_expression *expression,
                      void *out) {
    const char *const probe = cj_format(
        arena, "#line 1 \"" CJ_PROBE_FILE "\"\n%s\n__device__ auto " VALUE_PROBE " = (%s);\n",
        expression->declarations, expression->text);
    if (!probe)
        return cj_fail_memory();
    cj_unit unit;
    CJ_TRY(cj_front_end(arena, request, (cj_stand_in){0}, probe, &unit));
    if (!unit.text && request->source->has_lengths)
        CJ_TRY(cj_front_end(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, true, false}, probe,
                            &unit));
    return unit.text ? read_value(arena, unit.text, expression->bytes, out)
                     : cj_fail_compile("the expression does not compile", unit.log);
}
