#include "build/assemble.h"

#include <stdio.h>

#include "build/compile.h"
#include "cuda/jitlink.h"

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
    CJ_TRY(cj_compile(
        arena, &(cj_compile_job){.target = request->target, .source = &source, .to_cubin = true},
        &compiled));
    if (!compiled.code)
        return cj_fail_compile("the kernel did not assemble", compiled.log);
    *cubin = (cj_cubin){compiled.code, compiled.code_bytes, "NVRTC"};
    return CJ_OK;
}

static cj_status run_link(cj_arena *arena, const cj_jitlink *jitlink, cj_link link, const char *ptx,
                          cj_cubin *cubin) {
    size_t size = 0;
    const bool linked =
        jitlink->AddData(link, CJ_LINK_INPUT_PTX, ptx, strlen(ptx) + 1, "variant") == 0 &&
        jitlink->Complete(link) == 0 && jitlink->GetLinkedCubinSize(link, &size) == 0;
    if (!linked && jitlink->GetErrorLogSize(link, &size) != 0)
        size = 0;
    char *const output = cj_arena_alloc(arena, size + 1, 1);
    if (!output)
        return cj_fail_memory();
    if (linked && jitlink->GetLinkedCubin(link, output) == 0) {
        *cubin = (cj_cubin){output, size, "nvJitLink"};
        return CJ_OK;
    }
    const bool have_log = !linked && size > 0 && jitlink->GetErrorLog(link, output) == 0;
    return cj_fail_compile("the kernel did not assemble",
                           have_log ? output : "nvJitLink gave no reason");
}

static cj_status with_jitlink(cj_arena *arena, const cj_target *target, const cj_ptx_text *ptx,
                              cj_cubin *cubin) {
    const cj_jitlink *jitlink = NULL;
    CJ_TRY(cj_jitlink_open(&jitlink));
    char arch[32];
    (void)snprintf(arch, sizeof arch, "-arch=%s", target->name);
    /* Its cache initialises CUDA. Early versions have none, and refuse the option. */
    const char *options[] = {arch, "-no-cache"};
    cj_link link = NULL;
    for (uint32_t count = 2; jitlink->Create(&link, count, options) != 0; count--) {
        if (link)
            (void)jitlink->Destroy(&link);
        link = NULL;
        if (count == 1)
            return cj_fail(CJ_ERROR_COMPILE, "%s cannot assemble for %s", jitlink->library.path,
                           target->name);
    }
    const cj_status status = run_link(arena, jitlink, link, ptx->text, cubin);
    (void)jitlink->Destroy(&link);
    return status;
}

cj_status cj_assemble(cj_arena *arena, const cj_request *request, const cj_ptx_text *ptx,
                      bool uses_bank, cj_cubin *cubin) {
    if (request->source->assembler_options.count > 0)
        return with_nvrtc(arena, request, ptx, cubin);
    /* nvJitLink is quicker, but it makes the bank relocatable, which keeps loops from unrolling. */
    if (!uses_bank) {
        if (with_jitlink(arena, request->target, ptx, cubin) == CJ_OK)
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
    if (with_jitlink(arena, request->target, ptx, cubin) != CJ_OK)
        return cj_fail_compile("the kernel did not assemble", log);
    cj_log(request->logger, CJ_LOG_WARNING,
           "%s: assembled with nvJitLink, which can make reads of the bank several "
           "times slower, because NVRTC could not: %s",
           request->source->name, log);
    return CJ_OK;
}
