/* From a variant's PTX to a cubin, with no driver. */
#include "compile/internal.h"

static void add_escaped(cj_text *out, const char *text) {
    while (*text) {
        const size_t run = strcspn(text, "\n\r\"\\?");
        cj_text_add_bytes(out, text, run);
        text += run;
        if (*text)
            cj_text_printf(out, "\\%03o", (unsigned)*text++);
    }
}

/* NVRTC takes no PTX, but it passes inline assembly through to its assembler. So the module goes
 * in as the assembly of an empty kernel, between that kernel's end and the start of another. */
static cj_status with_nvrtc(cj_arena *arena, const cj_request *request, const cj_ptx_text *ptx,
                            cj_cubin *cubin) {
    cj_text text = {.arena = arena};
    cj_text_add(&text, "extern \"C\" __global__ void cj_before() { asm volatile(\"ret; }\\n");
    add_escaped(&text, ptx->after_header);
    cj_text_add(&text, "\\n.visible .entry cj_after() {\"); }\n");

    cj_source source = {.options = request->source->assembler_options};
    CJ_TRY(cj_text_finish(&text, &source.text));
    cj_compiled compiled;
    cj_compiler_job job = {.target = request->target,
                           .source = &source,
                           .output = CJ_OUTPUT_CUBIN,
                           .option = request->for_report ? "--ptxas-options=-v" : NULL};
    CJ_TRY(cj_run_nvrtc(arena, &job, &compiled));
    /* Where the assembler has statistics, NVRTC logs those in place of its errors. */
    if (!compiled.code && job.option) {
        job.option = NULL;
        CJ_TRY(cj_run_nvrtc(arena, &job, &compiled));
    }
    if (!compiled.code)
        return cj_fail_with_advice(arena, request, "the kernel did not assemble", compiled.log);
    *cubin = (cj_cubin){compiled.code, compiled.code_bytes, "NVRTC", compiled.log};
    return CJ_OK;
}

static cj_status with_jitlink(cj_arena *arena, const cj_request *request, const cj_ptx_text *ptx,
                              cj_cubin *cubin) {
    const cj_link_input input = {"variant", {ptx->text, strlen(ptx->text) + 1}};
    const cj_linking call = {request->target->name,
                             {(const char *[]){"-Xptxas=-v"}, request->for_report},
                             &input,
                             1,
                             false};
    cj_compiled compiled;
    CJ_TRY(cj_run_jitlink(arena, &call, &compiled));
    if (!compiled.code)
        return cj_fail_compile("the kernel did not assemble", compiled.log);
    *cubin = (cj_cubin){compiled.code, compiled.code_bytes, "nvJitLink", compiled.log};
    return CJ_OK;
}

static bool has_table_in_bank(const cj_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tables[i].home == CJ_HOME_BANK)
            return true;
    return false;
}

/* Such as the maths library's tables. */
static bool has_own_global(const cj_ptx *ptx, const cj_flow *flow) {
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (flow->reached[i] && ptx->symbols[i].kind == CJ_SYMBOL_GLOBAL &&
            !cj_is_program_variable(&ptx->symbols[i]))
            return true;
    return false;
}

/* The assembler has subroutines for exact division and roots. */
static bool makes_calls(const cj_function *kernel) {
    for (const cj_instruction *in = kernel->instructions;
         in < kernel->instructions + kernel->instruction_count; in++) {
        if (cj_token_is(in->opcode, "call"))
            return true;
        if (!cj_token_among(in->opcode, " div rem sqrt rcp rsqrt "))
            continue;
        for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
            if (cj_token_among(modifier, " .rn .rz .rm .rp .f64 .s64 .u64 "))
                return true;
    }
    return false;
}

/* nvJitLink is the quicker. But a linker makes the bank relocatable, which keeps loops from
 * unrolling, and it optimises less around calls and the module's own variables; NVRTC takes those.
 * Each is the other's fallback.
 */
static cj_status with_either(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                             const cj_layout *layout, const cj_ptx_text *ptx, cj_cubin *cubin) {
    /* nvJitLink has no process of its own. */
    if (request->source->assembler_options.count > 0 || cj_is_isolated(request->target))
        return with_nvrtc(arena, request, ptx, cubin);

    if (!layout->indirect && !has_table_in_bank(&layout->plan) &&
        !has_own_global(&unit->ptx, &layout->flow) &&
        !makes_calls(&unit->ptx.symbols[unit->probes.kernel].function)) {
        if (with_jitlink(arena, request, ptx, cubin) == CJ_OK)
            return CJ_OK;
        cj_log(request->logger, CJ_LOG_INFO, "%s: assembling with NVRTC: %s", request->source->name,
               cj_error_message());
        return with_nvrtc(arena, request, ptx, cubin);
    }
    const cj_status status = with_nvrtc(arena, request, ptx, cubin);
    if (status != CJ_ERROR_COMPILE)
        return status;
    const char *const log =
        cj_arena_string(arena, cj_error_compile_log(), strlen(cj_error_compile_log()));
    if (!log)
        return cj_fail_memory();
    if (with_jitlink(arena, request, ptx, cubin) != CJ_OK)
        return cj_fail_with_advice(arena, request, "the kernel did not assemble", log);
    cj_log(request->logger, CJ_LOG_WARNING,
           "%s: assembled with nvJitLink, which can make a kernel several times slower, because "
           "NVRTC could not: %s",
           request->source->name, log);
    return CJ_OK;
}

static void mention_added_shared(const cj_layout *layout) {
    size_t bytes = 0;
    if (!strstr(cj_error_compile_log(), "too much shared data"))
        return;
    for (size_t i = 0; i < layout->placement_count; i++)
        if (layout->placements[i].relayed)
            bytes += layout->placements[i].is_pointer ? CJ_POINTER_BYTES : sizeof(uint32_t);
    for (const cj_plan_table *table = layout->plan.tables;
         table < layout->plan.tables + layout->plan.count; table++)
        if (table->home == CJ_HOME_SHARED)
            cj_error_append(
                "\n\"%s\" takes %s bytes of shared memory, beside the kernel's own; leave "
                "its home on auto, or use global",
                table->name, cj_digits(table->bytes).text);
    if (bytes > 0)
        cj_error_append("\nconstjit adds %zu bytes to each kernel that takes or calls a function's "
                        "address; leave that much room, or make an array extern __shared__",
                        bytes);
}

/* The driver takes PTX for a GPU that NVRTC does not know. It also keeps the text's own .target,
 * which NVRTC cannot, and by which a shfl or vote from before Volta is valid. */
cj_status cj_assemble(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                      const cj_layout *layout, const cj_ptx_text *ptx, cj_cubin *cubin) {
    bool known = false;
    CJ_TRY(cj_nvrtc_knows(request->target, &known));
    const cj_status status = known ? with_either(arena, request, unit, layout, ptx, cubin) : CJ_OK;
    if (status == CJ_ERROR_COMPILE)
        mention_added_shared(layout);
    if (known && !(status == CJ_ERROR_COMPILE && request->source->is_ptx && unit->ptx.arch < 70 &&
                   strstr(cj_error_compile_log(), "without '.sync'")))
        return status;
    if (request->spec->secret)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "only the driver can assemble it, and its cache would keep the values");
    *cubin = (cj_cubin){ptx->text, strlen(ptx->text) + 1, "the driver", ""};
    return CJ_OK;
}
