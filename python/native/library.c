/* The library's failures, log and handles, as Python sees them. */
#include "native.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <unistd.h>

PyObject *py_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

/* ---- Errors ---- */

/* Takes over both references. */
static bool raise_error(cj_status status, PyObject *message, PyObject *log, int cuda_error) {
    PyObject *const module = message && log ? PyImport_ImportModule("constjit._errors") : NULL;
    PyObject *const error =
        module ? PyObject_CallMethod(module, "from_status", "sOOi", cj_status_name(status), message,
                                     log, cuda_error)
               : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(module);
    Py_XDECREF(message);
    Py_XDECREF(log);
    return false;
}

bool py_fail(cj_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    PyErr_Clear();
    PyObject *const message = PyUnicode_FromFormatV(format, args);
    va_end(args);
    return raise_error(status, message, py_text(""), 0);
}

bool py_blame(const char *format, ...) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyObject *type = NULL;
    PyObject *cause = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    va_list args;
    va_start(args, format);
    PyObject *const start = PyUnicode_FromFormatV(format, args);
    va_end(args);
    PyObject *const module = start ? PyImport_ImportModule("constjit._errors") : NULL;
    PyObject *const error =
        module ? PyObject_CallMethod(module, "blame", "OO", start, cause) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    PyObject *const references[] = {error, module, start, type, cause, traceback};
    for (size_t i = 0; i < sizeof references / sizeof(PyObject *); i++)
        Py_XDECREF(references[i]);
    return false;
}

/* ---- The log. Its callback may run under the library's locks, so it only queues. ---- */

typedef struct message {
    STAILQ_ENTRY(message) link;
    cj_log_level level;
    char text[];
} message;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, message) messages = STAILQ_HEAD_INITIALIZER(messages);
static atomic_bool has_messages;
static bool log_closed;

static void lock_log(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_log(void) {
    pthread_mutex_unlock(&lock);
}

static message *take_message(void) {
    lock_log();
    message *const first = STAILQ_FIRST(&messages);
    if (first)
        STAILQ_REMOVE_HEAD(&messages, link);
    has_messages = !STAILQ_EMPTY(&messages);
    unlock_log();
    return first;
}

/* Gives -1 if a handler or a signal has raised. */
static int deliver(void *unused) {
    (void)unused;
    PyObject *const module = PyImport_ImportModule("constjit._engine");
    bool ok = module != NULL;
    for (message *next = NULL; ok && (next = take_message()); free(next)) {
        PyObject *const result = PyObject_CallMethod(
            module, "log", "iN", next->level == CJ_LOG_WARNING, py_text(next->text));
        ok = result != NULL;
        Py_XDECREF(result);
    }
    Py_XDECREF(module);
    return ok ? 0 : -1;
}

void py_log(void *user, cj_log_level level, const char *message_text) {
    (void)user;
    const size_t bytes = strlen(message_text) + 1;
    lock_log();
    message *const made = log_closed ? NULL : malloc(sizeof *made + bytes);
    if (made) {
        made->level = level;
        memcpy(made->text, message_text, bytes);
        STAILQ_INSERT_TAIL(&messages, made, link);
        /* The main thread delivers what a background thread says, if no call does so first. */
        if (!atomic_exchange(&has_messages, true))
            (void)Py_AddPendingCall(deliver, NULL);
    }
    unlock_log();
}

static PyObject *open_log(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return pthread_atfork(lock_log, unlock_log, unlock_log) == 0 ? Py_NewRef(Py_None)
                                                                 : PyErr_NoMemory();
}

/* Background threads may outlive the interpreter. */
static PyObject *close_log(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    lock_log();
    log_closed = true;
    unlock_log();
    return py_none_if(deliver(NULL) == 0);
}

/* ---- Calls ---- */

bool py_is_handling_signals;

bool py_check_not_in_handler(void) {
    return gettid() != getpid() ||
           py_fail(CJ_ERROR_INVALID, "a signal handler cannot use constjit during a compile; set a "
                                     "flag in the handler, and act on it afterwards");
}

/* Only the main thread runs signal handlers. What one raises stays set until the call returns.
 * Other threads give up when Python exits, which would otherwise wait for their compiles. */
int py_interrupt(void *user) {
    (void)user;
    if (gettid() != getpid())
        return !Py_IsInitialized();
    const PyGILState_STATE state = PyGILState_Ensure();
    py_is_handling_signals = true;
    const bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    py_is_handling_signals = false;
    PyGILState_Release(state);
    return raised;
}

bool py_check(cj_status status) {
    if (PyErr_Occurred())
        return false;
    if (status == CJ_OK)
        return !has_messages || deliver(NULL) == 0;
    /* A log handler may call the library. */
    PyObject *const text = py_text(cj_last_error());
    PyObject *const log = py_text(cj_last_compile_log());
    const int cuda_error = cj_last_cuda_error();
    if (text && log && (!has_messages || deliver(NULL) == 0))
        return raise_error(status, text, log, cuda_error);
    Py_XDECREF(text);
    Py_XDECREF(log);
    return false;
}

/* ---- Handles ---- */

static void destroy(const char *name, void *pointer) {
    PyThreadState *const state = PyEval_SaveThread();
    if (strcmp(name, PY_ENGINE) == 0)
        cj_engine_destroy(pointer);
    else if (strcmp(name, PY_PROGRAM) == 0)
        cj_program_destroy(pointer);
    else if (strcmp(name, PY_VALUES) == 0)
        cj_values_destroy(pointer);
    else
        cj_node_destroy(pointer);
    PyEval_RestoreThread(state);
}

static void *this_process(void) {
    return (void *)(intptr_t)getpid(); /* NOLINT(performance-no-int-to-ptr) */
}

/* CUDA does not work in a child of fork(), so that leaves its parent's handles alone. */
static void destroy_handle(PyObject *handle) {
    const char *const name = PyCapsule_GetName(handle);
    if (PyCapsule_GetContext(handle) == this_process())
        destroy(name, PyCapsule_GetPointer(handle, name));
}

PyObject *py_handle(const char *name, void *pointer, bool ok) {
    PyObject *const handle = ok ? PyCapsule_New(pointer, name, destroy_handle) : NULL;
    if (handle)
        (void)PyCapsule_SetContext(handle, this_process());
    else
        destroy(name, pointer);
    return handle;
}

int py_as_engine(PyObject *handle, void *engine) {
    return (*(cj_engine **)engine = PyCapsule_GetPointer(handle, PY_ENGINE)) != NULL;
}

int py_as_program(PyObject *handle, void *program) {
    return (*(cj_program **)program = PyCapsule_GetPointer(handle, PY_PROGRAM)) != NULL;
}

int py_as_address(PyObject *number, void *pointer) {
    const void *const address = PyLong_AsVoidPtr(number);
    memcpy(pointer, &address, sizeof address);
    return address || !PyErr_Occurred();
}

static PyObject *driver_path(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    cj_library_info info = {.struct_size = sizeof info};
    bool ok = false;
    PY_CALL(ok, cj_library_get_info(CJ_LIBRARY_DRIVER, &info));
    return ok ? PyUnicode_DecodeFSDefault(info.path) : NULL;
}

static PyObject *device_count(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    int count = 0;
    bool ok = false;
    PY_CALL(ok, cj_device_count(&count));
    return ok ? PyLong_FromLong(count) : NULL;
}

PyMethodDef py_library_functions[] = {{"open_log", open_log, METH_NOARGS, NULL},
                                      {"close_log", close_log, METH_NOARGS, NULL},
                                      {"driver_path", driver_path, METH_NOARGS, NULL},
                                      {"device_count", device_count, METH_NOARGS, NULL},
                                      {0}};
