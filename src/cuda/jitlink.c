/* Opens and runs nvJitLink. */
#include <dlfcn.h>
#include <stdio.h>

#include "cuda/internal.h"

static cj_once once = {PTHREAD_MUTEX_INITIALIZER, false};
static cj_jitlink opened;

static cj_status find(const cj_nvrtc *nvrtc) {
    char file[32];
    (void)snprintf(file, sizeof file, "libnvJitLink.so.%d", nvrtc->library.major);
    const char *const chosen = cj_environment("CONSTJIT_LIBNVJITLINK");
    cj_error_start("no nvJitLink%s. Looked for:", chosen ? " at CONSTJIT_LIBNVJITLINK" : "");
    if (chosen ? cj_library_try(&opened.library, NULL, chosen)
               : cj_library_search(&opened.library, &nvrtc->library, file))
        return CJ_OK;
    cj_error_append(
        "\nconstjit works without it, but new shapes take longer to compile, and nothing can be "
        "linked. Put it beside NVRTC, or set CONSTJIT_LIBNVJITLINK.");
    return CJ_ERROR_UNAVAILABLE;
}

/* Early releases export only versioned names, and every release has those of its major's first. */
static bool bind(const char *name, void *pointer) {
    char versioned[64];
    (void)snprintf(versioned, sizeof versioned, "__%s_%d_0", name, opened.library.major);
    return cj_library_bind(&opened.library, name, pointer) ||
           cj_library_bind(&opened.library, versioned, pointer);
}

static void read_version(void) {
    int (*version)(unsigned *, unsigned *) = NULL;
    unsigned major = 0;
    unsigned minor = 0;
    if (bind("nvJitLinkVersion", &version) && version(&major, &minor) == 0) {
        opened.library.major = (int)major;
        opened.library.minor = (int)minor;
    }
}

static cj_status bind_all(const cj_nvrtc *nvrtc) {
    opened.library.major = nvrtc->library.major;
    opened.library.minor = 0;
#define BIND(name) bind("nvJitLink" #name, &opened.name)
    if (!(BIND(Create) && BIND(Destroy) && BIND(AddData) && BIND(Complete) &&
          BIND(GetLinkedCubinSize) && BIND(GetLinkedCubin) && BIND(GetLinkedPtxSize) &&
          BIND(GetLinkedPtx) && BIND(GetErrorLogSize) && BIND(GetErrorLog) &&
          BIND(GetInfoLogSize) && BIND(GetInfoLog)))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "%s is not nvJitLink %d", opened.library.path,
                       nvrtc->library.major);
#undef BIND
    read_version();
    /* NVRTC's version decides which drivers get a cubin, here and through the disk cache. */
    if (opened.library.major > nvrtc->library.major)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "%s is nvJitLink %d.%d, whose code needs a later driver than that of NVRTC "
                       "%d.%d; set CONSTJIT_LIBNVJITLINK to a libnvJitLink.so.%d",
                       opened.library.path, opened.library.major, opened.library.minor,
                       nvrtc->library.major, nvrtc->library.minor, nvrtc->library.major);
    return CJ_OK;
}

static cj_status open_library(void) {
    const cj_nvrtc *nvrtc = NULL;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(find(nvrtc));
    const cj_status status = bind_all(nvrtc);
    if (status != CJ_OK)
        dlclose(opened.library.handle);
    return status;
}

cj_status cj_jitlink_open(const cj_jitlink **jitlink) {
    *jitlink = &opened;
    return cj_open_once(&once, open_library);
}

/* ---- One run ---- */

enum { ANY_INPUT = 10 };

typedef struct run {
    cj_arena *arena;
    const cj_linking *call;
    cj_compiled *compiled;
    cj_link link;
} run;

static cj_status read_log(const run *r, int (*get_size)(cj_link, size_t *),
                          int (*get)(cj_link, char *)) {
    size_t size = 0;
    if (get_size(r->link, &size) != 0 || size == 0)
        return CJ_OK;
    char *const log = cj_arena_alloc(r->arena, size + 1, 1);
    if (log && get(r->link, log) == 0)
        r->compiled->log = log;
    return log ? CJ_OK : cj_fail_memory();
}

static cj_status read_code(const run *r) {
    const bool to_ptx = r->call->to_ptx;
    size_t size = 0;
    if ((to_ptx ? opened.GetLinkedPtxSize : opened.GetLinkedCubinSize)(r->link, &size) != 0)
        return CJ_OK;
    char *const code = cj_arena_alloc(r->arena, size + 1, 1);
    if (!code)
        return cj_fail_memory();
    if ((to_ptx ? opened.GetLinkedPtx(r->link, code) : opened.GetLinkedCubin(r->link, code)) == 0)
        *r->compiled = (cj_compiled){"", code, size, NULL};
    return read_log(r, opened.GetInfoLogSize, opened.GetInfoLog);
}

static cj_status link_inputs(const run *r) {
    const cj_linking *const call = r->call;
    bool done = true;
    for (const cj_link_input *in = call->inputs; done && in < call->inputs + call->input_count;
         in++)
        done = opened.AddData(r->link, ANY_INPUT, in->bytes.data, in->bytes.size, in->name) == 0;
    done = done && opened.Complete(r->link) == 0;
    CJ_TRY(read_log(r, opened.GetErrorLogSize, opened.GetErrorLog));
    /* It logs a name that is defined twice, and succeeds all the same. */
    if (done && !strstr(r->compiled->log, "Multiple definition"))
        CJ_TRY(read_code(r));
    if (!r->compiled->code && !*r->compiled->log)
        r->compiled->log = "nvJitLink gave no reason";
    return CJ_OK;
}

static cj_status create_and_link(void *argument) {
    run *const r = argument;
    const cj_strings given = r->call->options;
    const char **const options = cj_arena_alloc(r->arena, given.count + 4, sizeof *options);
    uint32_t count = 0;
    if (!options || !(options[count++] = cj_format(r->arena, "-arch=%s", r->call->arch)))
        return cj_fail_memory();
    for (size_t i = 0; i < given.count; i++)
        options[count++] = given.items[i];
    if (r->call->to_ptx) {
        options[count++] = "-lto";
        options[count++] = "-ptx";
    }
    /* Its cache initialises CUDA. Early versions have none, and refuse the option. They also crash
     * if a handle that was refused is destroyed, so few are. */
    static _Atomic bool lacks_cache;
    options[count] = "-no-cache";
    if (lacks_cache || opened.Create(&r->link, count + 1, options) != 0) {
        if (opened.Create(&r->link, count, options) != 0)
            return cj_fail(CJ_ERROR_UNSUPPORTED, "%s cannot assemble for %s, or with these options",
                           opened.library.path, r->call->arch);
        lacks_cache = true;
    }
    const cj_status status = link_inputs(r);
    (void)opened.Destroy(&r->link);
    return status;
}

static cj_status load(void *jitlink) {
    return cj_jitlink_open(jitlink);
}

cj_status cj_run_jitlink(cj_arena *arena, const cj_linking *call, cj_compiled *compiled) {
    *compiled = (cj_compiled){.log = ""};
    CJ_TRY(cj_guarded_call(load, &(const cj_jitlink *){NULL}));
    return cj_guarded_call(create_and_link, &(run){arena, call, compiled, NULL});
}
