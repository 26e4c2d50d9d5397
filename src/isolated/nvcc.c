/* Runs nvcc in a private folder. nvcc pastes paths into shell commands, so it is given only names
 * that are made here: the user's files are copies, and their folders are links. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "isolated/isolated.h"

#define SOURCE "constjit.cu"
#define OUTPUT "constjit.out"
#define LOG "constjit.log"
#define FILES_READ "constjit.d"

/* ---- Its files and arguments ---- */

static cj_status write_file(const char *name, const char *text) {
    const int file = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const bool written = file >= 0 && cj_write_whole(file, text, strlen(text));
    if ((file >= 0 && close(file) != 0) || !written)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "cannot write a temporary file for nvcc: %s; set TMPDIR", strerror(errno));
    return CJ_OK;
}

/* A name that a macro gives may lead out of the folder. nvcc then finds the original. */
static cj_status write_header(cj_arena *arena, const char *name, const char *text) {
    if (*name == '/' || strstr(name, ".."))
        return CJ_OK;
    char *const path = cj_arena_string(arena, name, strlen(name));
    if (!path)
        return cj_fail_memory();
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
    }
    return write_file(path, text);
}

static cj_status add_option(cj_arena *arena, const char *option, cj_strings *args) {
    const bool quoted = cj_starts_with(option, "-iquote");
    if (!quoted && strncmp(option, "-I", 2) != 0)
        return cj_strings_add(arena, args, option);
    char link[32];
    (void)snprintf(link, sizeof link, "constjit.%zu", args->count);
    if (symlink(option + strlen(quoted ? "-iquote" : "-I"), link) != 0)
        return cj_fail_file("link to", option);
    return cj_strings_add(arena, args,
                          cj_format(arena, "%s%s", quoted ? "-Xcompiler=-iquote," : "-I", link));
}

static cj_status prepare(cj_arena *arena, const cj_invocation *call, cj_strings *args) {
    const char *const first[] = {
        call->nvcc, SOURCE, "-o", OUTPUT, ("-Xcompiler=-MD,-MF," FILES_READ), "-I."};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        CJ_TRY(cj_strings_add(arena, args, first[i]));
    /* Before there is any link that a name could lead through. */
    for (size_t i = 0; i < call->header_count; i++)
        CJ_TRY(write_header(arena, call->header_names[i], call->header_texts[i]));
    CJ_TRY(write_file(SOURCE, call->text));
    for (size_t i = 0; i < call->option_count; i++)
        CJ_TRY(add_option(arena, call->options[i], args));
    CJ_TRY(cj_strings_add(arena, args, ""));
    args->items[args->count - 1] = NULL;
    return CJ_OK;
}

/* ---- Its process, and those that it starts ---- */

static void become_nvcc(const cj_order *order, const cj_strings *args) {
    char *const *argv = NULL;
    memcpy(&argv, &args->items, sizeof argv);
    struct rlimit limit;
    sigset_t none;
    sigemptyset(&none);
    const int log = open(LOG, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && order->bytes < limit.rlim_cur)
        limit.rlim_cur = order->bytes;
    if (setpgid(0, 0) == 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
        setrlimit(RLIMIT_AS, &limit) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execv(order->call.nvcc, argv);
    perror("nvcc fatal: cannot start");
    _exit(EXIT_FAILURE);
}

/* This process stays, to remove the folder: the end of its parent only wakes it. */
static cj_status run(const cj_order *order, const cj_strings *args, bool *succeeded) {
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, SIGRTMAX);
    (void)signal(SIGCHLD, SIG_DFL);
    const pid_t id = fork();
    if (id < 0)
        return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot start nvcc: %s", strerror(errno));
    if (id == 0)
        become_nvcc(order, args);
    (void)setpgid(id, id);
    const struct timespec limit = {.tv_sec = (time_t)order->seconds};
    int status = 0;
    for (int woken = 0; waitpid(id, &status, WNOHANG) == 0;) {
        woken = sigtimedwait(&wakers, NULL, &limit);
        if (woken == SIGCHLD || (woken < 0 && errno == EINTR))
            continue;
        (void)kill(-id, SIGKILL);
        (void)waitpid(id, NULL, 0);
        return cj_fail(CJ_ERROR_STOPPED, "nvcc was stopped");
    }
    *succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return CJ_OK;
}

/* ---- Its results ---- */

/* Reads one name of a rule for make. */
static const char *next_name(const char *at, char name[PATH_MAX]) {
    size_t length = 0;
    while (*at == ' ' || *at == '\n' || strncmp(at, "\\\n", 2) == 0)
        at++;
    for (; *at && *at != ' ' && *at != '\n' && length + 1 < PATH_MAX; at++) {
        at += (*at == '\\' && at[1] && strchr(" \t#", at[1])) || strncmp(at, "$$", 2) == 0;
        name[length++] = *at;
    }
    name[length] = '\0';
    return length > 0 ? at : NULL;
}

static cj_status list_files_read(cj_arena *arena, const char *folder, const char **list) {
    cj_bytes rule = {0};
    cj_text out = {.arena = arena};
    char name[PATH_MAX];
    char real[PATH_MAX];
    CJ_TRY(cj_read_file(arena, FILES_READ, CJ_MAX_TEXT_BYTES, &rule));
    for (const char *at = rule.data; (at = next_name(at, name));)
        if (realpath(name, real) && !cj_starts_with(real, folder))
            cj_text_printf(&out, "%s\n", real);
    return cj_text_finish(&out, list);
}

/* The folder's name shows in line information, and as a hash in the names of what is static. The
 * same source must give the same PTX. */
static cj_status forget_folder(cj_arena *arena, const char *folder, cj_compiled *compiled) {
    static const char after_hash[] = "_11_constjit_cu";
    enum { HASH_DIGITS = 8 };
    cj_text out = {.arena = arena};
    const char *at = compiled->code;
    for (const char *found = NULL; (found = strstr(at, folder)); at = found + strlen(folder))
        cj_text_add_bytes(&out, at, (size_t)(found - at));
    cj_text_add(&out, at);
    CJ_TRY(cj_text_finish(&out, &compiled->code));
    compiled->code_bytes = out.length + 1;
    for (char *found = out.data; (found = strstr(found + 1, after_hash));)
        if (found - out.data > HASH_DIGITS && found[-HASH_DIGITS - 1] == '_')
            memset(found - HASH_DIGITS, '0', HASH_DIGITS);
    return CJ_OK;
}

static cj_status judge_failure(const char *log) {
    if (strstr(log, "Failed to preprocess host compiler properties") ||
        strstr(log, "cc1plus': execvp") || strstr(log, "unsupported GNU version"))
        return cj_fail(CJ_ERROR_UNAVAILABLE, CJ_NO_HOST_COMPILER ". It said:\n%s", log);
    if (strstr(log, "out of memory") || strstr(log, "memory exhausted") ||
        strstr(log, "bad_alloc") || strstr(log, "failed to map segment"))
        return cj_fail_memory();
    return CJ_OK;
}

static cj_status compile(cj_arena *arena, const cj_order *order, cj_compiled *compiled) {
    cj_strings args = {0};
    cj_bytes log = {0};
    cj_bytes code = {0};
    bool succeeded = false;
    const char *const folder = cj_whole_path(arena, "", 0);
    if (!folder || setenv("TMPDIR", ".", 1) != 0 || setenv("LC_ALL", "C", 1) != 0)
        return cj_fail_memory();
    CJ_TRY(prepare(arena, &order->call, &args));
    CJ_TRY(run(order, &args, &succeeded));
    CJ_TRY(cj_read_file(arena, LOG, CJ_MAX_TEXT_BYTES, &log));
    *compiled = (cj_compiled){.log = log.data};
    if (!succeeded)
        return judge_failure(log.data);
    if (cj_read_file(arena, OUTPUT, CJ_MAX_BINARY_BYTES, &code) != CJ_OK ||
        list_files_read(arena, folder, &compiled->files_read) != CJ_OK)
        return cj_fail(CJ_ERROR_COMPILE,
                       "nvcc left no code; take out any option that chooses its output");
    compiled->code = code.data;
    compiled->code_bytes = code.size;
    return order->call.output == CJ_OUTPUT_PTX ? forget_folder(arena, folder, compiled) : CJ_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    (void)remove(path);
    return 0;
}

cj_status cj_run_nvcc(cj_arena *arena, const cj_order *order, cj_compiled *compiled) {
    enum { OPEN_FOLDERS = 16 };
    char folder[PATH_MAX];
    (void)prctl(PR_SET_PDEATHSIG, SIGRTMAX);
    CJ_TRY((order->call.secret ? cj_make_folder_in_memory : cj_make_private_folder)(folder));
    const cj_status status =
        chdir(folder) != 0 ? cj_fail_file("enter", folder) : compile(arena, order, compiled);
    (void)nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return status;
}
