#include "build/generate.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "build/compile.h"

/* Errors in probes bear this file name. Value i is on line i + 1, and the kernel follows. */
#define PROBE_FILE "constjit probes"

static const char prelude[] = {
#include "kernels_src/prelude.inc"
};

cj_status cj_generate_prelude(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                              const char **text) {
    cj_text out = {.arena = arena};
    cj_text_printf(&out, "#define CJ_STAND_IN_ %d\n#define CJ_BOUND_", stand_in.length);
    for (size_t i = 0; i < request->value_count; i++)
        cj_text_printf(&out, " CJ_BOUND_BYTES_(\"%s\", %u, %u)", request->values[i].name,
                       request->values[i].bytes, request->values[i].bare_count);
    cj_text_printf(&out, "\n#line 1\n%s", prelude);
    if (stand_in.ignore_asserts)
        cj_text_add(&out, "#define static_assert(...) static_assert(true, \"\")\n");
    /* Not options, which would reach NVRTC's own header, where -DT=float breaks every template. */
    cj_text_add(&out, request->source->defines);
    return cj_text_finish(&out, text);
}

cj_status cj_generate_probed_source(cj_arena *arena, const cj_request *request, const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, request->source->text);
    /* The blank line ends a last line that has a backslash and no newline. */
    cj_text_add(&out, "\n\n#line 1 \"" PROBE_FILE "\"\n");
    for (size_t i = 0; i < request->value_count; i++)
        cj_text_printf(&out, "CJ_PROBE_CONSTANT_(" CJ_CONSTANT_PROBE ", ::%s)\n", i,
                       request->values[i].name);
    if (request->kernel)
        cj_text_printf(&out, "CJ_PROBE_KERNEL_(" CJ_KERNEL_PROBE ", ::%s)\n", request->kernel);
    return cj_text_finish(&out, text);
}

const cj_value *cj_failed_probe(const cj_request *request, const char *log) {
    /* An error inside one of the prelude's templates names the probe's line further down. */
    const char *const error = cj_first_error(log);
    const char *at = strstr(error, PROBE_FILE);
    if (!at)
        return NULL;
    if (at == error)
        at += strlen(PROBE_FILE "(");
    else
        for (at -= strlen(" of "); at > error && at[-1] != ' ';)
            at--;
    const unsigned long line = strtoul(at, NULL, 10);
    return line >= 1 && line <= request->value_count ? &request->values[line - 1] : NULL;
}
