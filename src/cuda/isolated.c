/* Runs NVRTC or nvcc in a process of its own. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/internal.h"

/* ---- Orders and answers ---- */

/* Each is a list of fields that starts and ends with its tag. */

static const char order_tag[] = "constjit " PACKAGE_VERSION " order";
static const char answer_tag[] = "constjit " PACKAGE_VERSION " answer";

typedef struct order_numbers {
    uint64_t seconds, bytes, header_count, option_count, output, secret;
} order_numbers;

static cj_status write_fields(int file, cj_text *out, const char *tag) {
    const char *bytes = NULL;
    /* Again, to show that all is there. */
    cj_put_text(out, tag);
    CJ_TRY(cj_text_finish(out, &bytes));
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0 ||
        !cj_write_whole(file, bytes, out->length))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot write to the isolated compiler's file: %s",
                       strerror(errno));
    return CJ_OK;
}

static cj_status take_tag(cj_fields *in, const char *tag) {
    return strcmp(cj_take_given_text(in), tag) == 0
               ? CJ_OK
               : cj_fail(CJ_ERROR_NOT_FOUND, "expected a %s", tag);
}

static cj_status read_fields(cj_arena *arena, int file, const char *tag, cj_fields *in) {
    const off_t size = lseek(file, 0, SEEK_END);
    char *const bytes = cj_arena_alloc(arena, size > 0 ? (size_t)size : 0, 1);
    if (!bytes)
        return cj_fail_memory();
    if (size < 0 || lseek(file, 0, SEEK_SET) != 0 || !cj_read_whole(file, bytes, (size_t)size))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot read the isolated compiler's file: %s",
                       strerror(errno));
    *in = (cj_fields){bytes, bytes + size, false};
    return take_tag(in, tag);
}

static void put_texts(cj_text *out, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        cj_put_text(out, texts[i]);
}

static const char *const *take_texts(cj_arena *arena, cj_fields *in, size_t count) {
    const char **const texts = cj_arena_alloc(arena, count, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = cj_take_given_text(in);
    return texts;
}

static cj_status write_order(cj_arena *arena, int file, const cj_order *order) {
    const cj_invocation *const call = &order->call;
    const order_numbers numbers = {order->seconds,     order->bytes, call->header_count,
                                   call->option_count, call->output, call->secret};
    cj_text out = {.arena = arena};
    cj_put_text(&out, order_tag);
    cj_put_field(&out, &numbers, sizeof numbers);
    cj_put_text(&out, order->nvrtc_path);
    cj_put_text(&out, call->text);
    cj_put_text(&out, call->nvcc);
    put_texts(&out, call->header_names, call->header_count);
    put_texts(&out, call->header_texts, call->header_count);
    put_texts(&out, call->options, call->option_count);
    return write_fields(file, &out, order_tag);
}

cj_status cj_read_order(cj_arena *arena, int file, cj_order *order) {
    cj_invocation *const call = &order->call;
    order_numbers numbers;
    cj_fields in;
    CJ_TRY(read_fields(arena, file, order_tag, &in));
    cj_take_into(&in, &numbers, sizeof numbers);
    *order = (cj_order){{.header_count = numbers.header_count,
                         .option_count = numbers.option_count,
                         .output = (cj_output)numbers.output,
                         .secret = numbers.secret != 0},
                        cj_take_given_text(&in),
                        numbers.seconds,
                        numbers.bytes};
    call->text = cj_take_given_text(&in);
    call->nvcc = cj_take_text(&in);
    call->header_names = take_texts(arena, &in, call->header_count);
    call->header_texts = take_texts(arena, &in, call->header_count);
    call->options = take_texts(arena, &in, call->option_count);
    return call->header_names && call->header_texts && call->options ? take_tag(&in, order_tag)
                                                                     : cj_fail_memory();
}

cj_status cj_write_answer(cj_arena *arena, int file, const cj_answer *answer) {
    cj_text out = {.arena = arena};
    cj_put_text(&out, answer_tag);
    cj_put_field(&out, &answer->status, sizeof answer->status);
    cj_put_text(&out, answer->message);
    cj_put_text(&out, answer->compiled.log);
    cj_put_text(&out, answer->compiled.files_read);
    cj_put_field(&out, answer->compiled.code, answer->compiled.code_bytes);
    return write_fields(file, &out, answer_tag);
}

static cj_status read_answer(cj_arena *arena, int file, cj_answer *answer) {
    cj_compiled *const compiled = &answer->compiled;
    uint32_t size = 0;
    cj_fields in;
    CJ_TRY(read_fields(arena, file, answer_tag, &in));
    cj_take_into(&in, &answer->status, sizeof answer->status);
    answer->message = cj_take_given_text(&in);
    compiled->log = cj_take_given_text(&in);
    compiled->files_read = cj_take_text(&in);
    const char *const code = cj_take_field(&in, &size);
    compiled->code = code ? cj_arena_string(arena, code, size) : NULL;
    compiled->code_bytes = size;
    return code && !compiled->code ? cj_fail_memory() : take_tag(&in, answer_tag);
}

/* ---- The child process ---- */

/* The child enforces its own limits, and its answer is a file. So it does no harm if the
 * application reaps the child or ignores SIGCHLD. */

#define UNDER_LIBDIR "/constjit-" PACKAGE_VERSION "/constjit-compiler"

static bool try_program(cj_isolation *isolation, const char *folder, size_t length,
                        const char *rest) {
    char path[PATH_MAX];
    struct stat status;
    (void)snprintf(path, sizeof path, "%.*s%s", (int)length, folder, rest);
    cj_error_append("\n  %s", path);
    return realpath(path, isolation->program) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool try_beside_library(cj_isolation *isolation) {
    static const char anchor = 0;
    Dl_info self;
    return dladdr(&anchor, &self) && strchr(self.dli_fname, '/') &&
           try_program(isolation, self.dli_fname,
                       (size_t)(strrchr(self.dli_fname, '/') - self.dli_fname), UNDER_LIBDIR);
}

cj_status cj_find_isolated_compiler(cj_isolation *isolation) {
    const char *const chosen = cj_environment("CONSTJIT_COMPILER");
    cj_error_start("no isolated compiler%s. Looked for:", chosen ? " at CONSTJIT_COMPILER" : "");
    if (chosen ? try_program(isolation, "", 0, chosen)
               : try_beside_library(isolation) ||
                     try_program(isolation, "", 0, CJ_LIBDIR UNDER_LIBDIR))
        return CJ_OK;
    cj_error_append("\nInstall constjit, or set CONSTJIT_COMPILER to the constjit-compiler that "
                    "was built with it.");
    return CJ_ERROR_UNAVAILABLE;
}

typedef struct child {
    const cj_isolation *isolation;
    int channel; /* its standard input, which holds the order and then the answer */
    int noise;   /* what it prints */
    int status;  /* from waitpid(), or 0 if the application took that */
    double seconds;
} child;

/* Its signals are blocked, so that one for the whole group leaves the decision to the application.
 * Returns 0 or an errno. */
static int spawn_with(const child *c, posix_spawn_file_actions_t *files,
                      posix_spawnattr_t *attributes, pid_t *id) {
    char name[] = "constjit-compiler";
    sigset_t all;
    sigfillset(&all);
    if (posix_spawnattr_setsigmask(attributes, &all) != 0 ||
        posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK) != 0 ||
        posix_spawn_file_actions_adddup2(files, c->channel, STDIN_FILENO) != 0 ||
        posix_spawn_file_actions_adddup2(files, c->noise, STDOUT_FILENO) != 0 ||
        posix_spawn_file_actions_adddup2(files, STDOUT_FILENO, STDERR_FILENO) != 0)
        return ENOMEM;
    /* The child of a set-uid program has its privileges, and may not know to distrust the caller.
     */
    return posix_spawn(id, c->isolation->program, files, attributes, (char *[]){name, NULL},
                       getauxval(AT_SECURE) ? (char *[]){NULL} : environ);
}

static int spawn(const child *c, pid_t *id) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&files);
    if (error != 0)
        return error;
    error = posix_spawnattr_init(&attributes);
    if (error == 0) {
        error = spawn_with(c, &files, &attributes, id);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static cj_status fail_start(const child *c, int error) {
    return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot start %s: %s", c->isolation->program,
                   strerror(error));
}

/* Waits until the child ends, or else gives true once the application wants it stopped. */
static bool is_interrupted(child *c, pid_t id) {
    enum { NAP_NANOSECONDS = 1000000, NAPS_BETWEEN_CALLS = 50 };
    const cj_isolation *const isolation = c->isolation;
    bool wanted = false;
    for (unsigned naps = 0; waitpid(id, &c->status, WNOHANG) == 0; naps++) {
        /* Only now is the id known to be the child's still. */
        if (wanted)
            return true;
        (void)nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        wanted = naps % NAPS_BETWEEN_CALLS == 0 && cj_is_interrupted(&isolation->interrupt);
    }
    return false;
}

static cj_status run(child *c, const cj_order *order) {
    cj_arena scratch = {0};
    const cj_status status = write_order(&scratch, c->channel, order);
    cj_arena_free(&scratch);
    CJ_TRY(status);
    const double start = cj_seconds();
    pid_t id = 0;
    const int error = spawn(c, &id);
    if (error != 0)
        return fail_start(c, error);
    const bool interrupted = c->isolation->interrupt.call && is_interrupted(c, id);
    /* The child that runs nvcc takes that signal to end nvcc too, and to remove its files. */
    if (interrupted)
        (void)kill(id, order->call.nvcc ? SIGRTMAX : SIGKILL);
    while ((interrupted || !c->isolation->interrupt.call) && waitpid(id, &c->status, 0) < 0 &&
           errno == EINTR)
        continue;
    c->seconds = cj_seconds() - start;
    return interrupted ? cj_fail(CJ_ERROR_STOPPED, "the compile was interrupted") : CJ_OK;
}

static cj_status fail_memory_limit(const cj_isolation *isolation) {
    return cj_fail(CJ_ERROR_STOPPED,
                   "the compiler needed more than %s bytes; look for a runaway macro, template or "
                   "unrolling, or raise the engine's .max_compile_bytes",
                   cj_digits(isolation->bytes).text);
}

static cj_status fail_without_answer(const child *c) {
    if (c->seconds >= (double)c->isolation->seconds)
        return cj_fail(CJ_ERROR_STOPPED,
                       "the compiler was stopped after %s s; look for a runaway macro, template or "
                       "unrolling, or raise the engine's .max_compile_seconds",
                       cj_digits(c->isolation->seconds).text);
    if (WIFEXITED(c->status) && WEXITSTATUS(c->status) == CJ_EXIT_NO_MEMORY)
        return fail_memory_limit(c->isolation);
    char printed[1024] = "";
    (void)!pread(c->noise, printed, sizeof printed - 1, 0);
    cj_error_start("the compiler, %s, ended with no result", c->isolation->program);
    if (WIFSIGNALED(c->status))
        cj_error_append(
            ", by signal %d; simplify the source, raise .max_compile_bytes or try another NVRTC",
            WTERMSIG(c->status));
    else
        cj_error_append("; it crashed, or it is not this version's: see CONSTJIT_COMPILER");
    cj_error_append("%s%s", *printed ? ". It said:\n" : "", printed);
    cj_error_set_compile_log(printed);
    return CJ_ERROR_STOPPED;
}

static cj_status consult(cj_arena *arena, child *c, const cj_order *order, cj_compiled *compiled) {
    cj_answer answer;
    CJ_TRY(run(c, order));
    const cj_status status = read_answer(arena, c->channel, &answer);
    CJ_TRY(status == CJ_ERROR_NOT_FOUND ? fail_without_answer(c) : status);
    if (answer.status == CJ_ERROR_STOPPED)
        return fail_without_answer(c);
    if (answer.status == CJ_ERROR_MEMORY)
        return fail_memory_limit(c->isolation);
    if (answer.status == CJ_OK) {
        *compiled = answer.compiled;
        return CJ_OK;
    }
    cj_error_start("%s", answer.message);
    cj_error_set_compile_log(answer.compiled.log);
    return answer.status;
}

cj_status cj_invoke_isolated(cj_arena *arena, const cj_isolation *isolation, const cj_nvrtc *nvrtc,
                             const cj_invocation *call, cj_compiled *compiled) {
    const cj_order order = {*call, nvrtc->library.path, isolation->seconds, isolation->bytes};
    child c = {.isolation = isolation, .channel = memfd_create("constjit order", MFD_CLOEXEC)};
    if (c.channel < 0)
        return fail_start(&c, errno);
    c.noise = memfd_create("constjit output", MFD_CLOEXEC);
    const cj_status status =
        c.noise < 0 ? fail_start(&c, errno) : consult(arena, &c, &order, compiled);
    if (c.noise >= 0)
        close(c.noise);
    close(c.channel);
    return status;
}
