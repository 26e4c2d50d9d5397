/* constjit._core: the launch path, and the C calls that the Python modules build on.
 *
 * C takes only the values that need no thought, such as a float32 array for a float table. It gives
 * all others to Python, which converts or refuses them. A function that returns bool or a pointer
 * sets an exception when it fails. */
#ifndef CJ_PYTHON_NATIVE_H
#define CJ_PYTHON_NATIVE_H

#undef Py_LIMITED_API
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <constjit.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* ---- module.c: what Python has handed over, and names that are looked up often ---- */

typedef struct py_hooks {
    PyObject *ndarray, *float64, *integer, *floating;     /* NumPy's */
    PyObject *readers, *codes, *describe, *stream_handle; /* see _arrays.py */
} py_hooks;

/* The keywords of a launch come first. */
/* clang-format off */
#define PY_NAMES(X) \
    X(grid) X(block) X(consts) X(values) X(stream) X(shared_bytes) X(cluster) X(cooperative) \
    X(data) X(ptr) X(device_id) X(dtype) X(_c_contiguous) X(shape) X(nbytes) X(_handle_for)
/* clang-format on */
#define PY_ENUMERATOR(name) NAME_##name,
enum { PY_NAMES(PY_ENUMERATOR) NAME_COUNT, KEYWORD_COUNT = NAME_cooperative + 1 };

extern py_hooks py_hook;
extern PyObject *py_name[NAME_COUNT];
extern PyObject *py_slot_type;

/* The end of a tp_dealloc. */
void py_free_instance(PyObject *self);

/* ---- library.c: calling the library ---- */

/* Runs a call without the GIL, and sets `ok`. A call that held it could wait for a lock whose
 * holder is checking for signals. */
#define PY_CALL_ANYWHERE(ok, call)                         \
    do {                                                   \
        PyThreadState *const state_ = PyEval_SaveThread(); \
        const cj_status status_ = (call);                  \
        PyEval_RestoreThread(state_);                      \
        (ok) = py_check(status_);                          \
    } while (0)

/* Likewise, but not from a signal handler that runs under the locks of a compile. */
#define PY_CALL(ok, call)                                            \
    do {                                                             \
        (ok) = !py_is_handling_signals || py_check_not_in_handler(); \
        if (ok)                                                      \
            PY_CALL_ANYWHERE(ok, call);                              \
    } while (0)

/* Whether the main thread is running handlers from inside the library. The GIL guards it. */
extern bool py_is_handling_signals;
bool py_check_not_in_handler(void);

/* What a function with no result returns to Python. */
static inline PyObject *py_none_if(bool ok) {
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* Raises the library's error or a signal handler's, and delivers what has been logged. */
bool py_check(cj_status status);
/* Raises the constjit.Error of this status. The format is that of PyUnicode_FromFormat(). */
bool py_fail(cj_status status, const char *format, ...);
/* Starts the message of the exception that is set with more text, unless it is not an Exception. */
bool py_blame(const char *format, ...);
PyObject *py_text(const char *text);

void py_log(void *user, cj_log_level level, const char *message);
int py_interrupt(void *user);

/* A handle is a capsule of this name, which destroys what it holds. */
#define PY_ENGINE "constjit.engine"
#define PY_PROGRAM "constjit.program"
#define PY_VALUES "constjit.values"
#define PY_NODE "constjit.node"

/* It owns the pointer, even after a failure. Unless `ok`, it only destroys it. */
PyObject *py_handle(const char *name, void *pointer, bool ok);
/* Converters for the format "O&". */
int py_as_engine(PyObject *handle, void *engine);
int py_as_program(PyObject *handle, void *program);
int py_as_address(PyObject *number, void *pointer);

/* ---- call.c: what one call borrows, and the stream that its arrays ask for ---- */

typedef struct py_call {
    int device; /* the engine's, or -1 if it only compiles */
    cj_stream stream;
    bool has_stream, stream_given;
    bool takes_counts;           /* a table may be a length alone */
    const PyObject *last_reader; /* the framework that was last asked for its stream */
    struct py_held *held;
    struct py_block *blocks;
    char *next, *end;
    _Alignas(16) char room[2048];
} py_call;

void py_call_begin(py_call *call, int device);
/* Makes DLPack's producers order their work with the stream that the call has ended up with. */
bool py_call_settle(py_call *call);
void py_call_end(py_call *call);

/* These last until the call ends. */
void *py_alloc(py_call *call, size_t count, size_t size);
/* Takes over the reference, and gives it back borrowed. Passes null on. */
PyObject *py_hold(py_call *call, PyObject *object);
const Py_buffer *py_hold_buffer(py_call *call, PyObject *object);
/* For an array that has been exported for the call's present stream. */
bool py_hold_export(py_call *call, PyObject *array);

/* ---- slots.c: an argument or a constant, and the values that it takes ---- */

typedef struct py_slot {
    PyObject ob_base;
    PyObject *name, *label;
    const char *text; /* the name's */
    unsigned size;
    int kind;
    int number;       /* 'i', 'u', 'b' or 'f'; '?' if it has only a size; or else ' ' */
    int rows, scalar; /* an element has several numbers; it is compiled in */
    unsigned alignment;
    PyObject *dtype; /* of host arrays that need no conversion, or null */
    PyObject *gaps;  /* null, or bytes that mark where each of their elements must be zero */
    unsigned itemsize;
    long long admitted; /* the code of device arrays that have passed its check */
} py_slot;

extern PyType_Spec py_slot_spec;

/* Null unless it is one. */
py_slot *py_as_slot(PyObject *object);
/* Writes the slot's `size` bytes. False, with no exception, if it takes more than a cast. */
bool py_read_number(const py_slot *slot, PyObject *value, void *out);
bool py_read_arg(py_call *call, py_slot *slot, PyObject *value, cj_arg *arg);

/* ---- arrays.c: the frameworks' arrays ---- */

typedef struct py_array {
    char *data;
    size_t bytes, length; /* the latter along its first axis */
    int ndim;
    bool on_device;
} py_array;

typedef enum py_found { PY_FAILED, PY_ABSENT, PY_FOUND } py_found;

/* Finds a device array, checks it against the slot and the call, and holds it. Only its `data` is
 * sure to be set, unless `measure`. For a table, it also finds a tensor on the host that needs no
 * conversion. */
py_found py_read_device_array(py_call *call, py_slot *slot, PyObject *value, bool measure,
                              py_array *array);

/* Holds the arrays that a converted value points to, and takes their streams. `pointers` is a
 * sequence of pairs: a slot, and an array or None. */
bool py_read_pointers(py_call *call, PyObject *pointers);

/* ---- tables.c: constants ---- */

/* An array that Python has converted already, or a device array. */
bool py_read_array(py_call *call, py_slot *slot, PyObject *value, py_array *array);
/* With `by_rows`, an element is one step along the first axis. */
bool py_bind_array(const py_slot *slot, const py_array *array, bool by_rows, cj_binding *binding);
bool py_read_table(py_call *call, py_slot *slot, PyObject *value, cj_binding *binding);
/* `slots` maps names to slots, and `consts` names to values; it may be null or None. */
bool py_read_tables(py_call *call, PyObject *slots, PyObject *consts, const cj_binding **bindings,
                    size_t *count);

/* ---- kernel.c, batch.c and reports.c ---- */

typedef struct py_kernel {
    PyObject ob_base;
    cj_kernel *handle;   /* null until it is opened */
    PyObject *program;   /* its handle */
    PyObject *tables;    /* the program's slots */
    PyObject *arguments; /* a tuple of slots; null until a variant has shown them */
    int device;
    PyObject *(*vectorcall)(PyObject *self, PyObject *const *args, size_t count, PyObject *names);
} py_kernel;

extern PyType_Spec py_kernel_spec;

/* Borrowed. Null for one that is missing or None. */
typedef PyObject *py_keywords[KEYWORD_COUNT];

bool py_read_keywords(PyObject *dict, py_keywords keywords);
bool py_read_dim(PyObject *value, const char *what, cj_dim *dim);
bool py_read_values(py_call *call, const py_kernel *kernel, PyObject *values,
                    const cj_values **set);
/* Fills in all but the arguments and the stream, which is the call's. */
bool py_read_desc(py_call *call, const py_kernel *kernel, py_keywords keywords,
                  cj_launch_desc *desc);

PyObject *py_kernel_batch(PyObject *self, PyObject *args, PyObject *given);

/* A launch that is not made: each takes its keywords. */
PyObject *py_kernel_args(PyObject *self, PyObject *args, PyObject *given);
PyObject *py_kernel_explain(PyObject *self, PyObject *args, PyObject *given);
PyObject *py_kernel_choice(PyObject *self, PyObject *args, PyObject *given);
PyObject *py_kernel_occupancy(PyObject *self, PyObject *args, PyObject *given);
PyObject *py_kernel_warm(PyObject *self, PyObject *args, PyObject *given);

/* ---- The module's functions ---- */

extern PyMethodDef py_library_functions[], py_engine_functions[], py_program_functions[];

#endif
