/* An application of an installed constjit. It compiles an embedded kernel with the installed
 * isolated compiler, which needs no GPU. */
#include <constjit.h>
#include <constjit_embed.h>
#include <stdio.h>

#ifndef KERNEL
#define KERNEL "consumer/kernel.cu"
#endif
CJ_EMBED(source, KERNEL);

int main(void) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    cj_counters counters = {.struct_size = sizeof counters};
    if (cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90", .isolate_compiler = 1)) ||
        cj_program_create(&program, engine,
                          CJ_PROGRAM(.source = source, .source_bytes = source_bytes)) ||
        cj_program_kernel(program, "k", &kernel) ||
        cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 3)))) ||
        cj_engine_get_counters(engine, &counters))
        puts(cj_last_error());
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    return counters.compiles == 1 ? 0 : 1;
}
