/* The base of constjit.Kernel, and the launch. */
#include "native.h"

#include <structmember.h>

/* ---- Keywords ---- */

/* Names in source code are interned, so the first pass nearly always finds it. */
static int find_keyword(PyObject *name) {
    for (int i = 0; i < KEYWORD_COUNT; i++)
        if (name == py_name[i])
            return i;
    for (int i = 0; i < KEYWORD_COUNT; i++)
        if (PyUnicode_Check(name) && PyUnicode_Compare(name, py_name[i]) == 0)
            return i;
    return -1;
}

static bool add_keyword(py_keywords keywords, PyObject *name, PyObject *value) {
    const int index = find_keyword(name);
    if (index < 0)
        return py_fail(CJ_ERROR_MISMATCH,
                       "a launch has no keyword %R; there are grid, block, consts, values, stream, "
                       "shared_bytes, cluster and cooperative",
                       name);
    keywords[index] = value == Py_None ? NULL : value;
    return true;
}

bool py_read_keywords(PyObject *dict, py_keywords keywords) {
    PyObject *name = NULL;
    PyObject *value = NULL;
    memset(keywords, 0, sizeof(py_keywords));
    for (Py_ssize_t at = 0; dict && PyDict_Next(dict, &at, &name, &value);)
        if (!add_keyword(keywords, name, value))
            return false;
    return true;
}

/* Leaves the exception for the caller to replace. */
static bool read_size(PyObject *value, size_t *size) {
    const Py_ssize_t number =
        PyLong_CheckExact(value) ? PyLong_AsSsize_t(value) : PyNumber_AsSsize_t(value, NULL);
    *size = (size_t)number;
    return number >= 0;
}

bool py_read_dim(PyObject *value, const char *what, cj_dim *dim) {
    size_t sizes[] = {1, 1, 1};
    bool ok = false;
    if (PyLong_CheckExact(value) || !(PyTuple_Check(value) || PyList_Check(value))) {
        ok = read_size(value, sizes);
    } else {
        const Py_ssize_t count = PySequence_Size(value);
        ok = count >= 1 && count <= 3;
        for (Py_ssize_t i = 0; ok && i < count; i++) {
            PyObject *const item = PySequence_GetItem(value, i);
            ok = item && read_size(item, &sizes[i]);
            Py_XDECREF(item);
        }
    }
    *dim = (cj_dim){sizes[0], sizes[1], sizes[2]};
    return ok || py_fail(CJ_ERROR_INVALID,
                         "%s must be an integer or a tuple of up to three, and none negative; it "
                         "is %R",
                         what, value);
}

bool py_read_values(py_call *call, const py_kernel *kernel, PyObject *values,
                    const cj_values **set) {
    *set = NULL;
    if (!values || values == Py_None)
        return true;
    PyObject *const method = py_hold(call, PyObject_GetAttr(values, py_name[NAME__handle_for]));
    if (!method)
        return py_fail(CJ_ERROR_MISMATCH, "values must be a constjit.Values, and not a %R",
                       (PyObject *)Py_TYPE(values));
    PyObject *const handle =
        py_hold(call, PyObject_CallFunctionObjArgs(method, kernel->tables, NULL));
    return handle && (*set = PyCapsule_GetPointer(handle, PY_VALUES));
}

static bool read_stream(py_call *call, PyObject *stream) {
    PyObject *const handle =
        PyLong_CheckExact(stream)
            ? stream
            : py_hold(call, PyObject_CallFunctionObjArgs(py_hook.stream_handle, stream, NULL));
    call->stream_given = true;
    return handle && py_as_address(handle, &call->stream);
}

static bool read_options(py_keywords keywords, cj_launch_desc *desc) {
    PyObject *const shared = keywords[NAME_shared_bytes];
    if (shared && !read_size(shared, &desc->shared_bytes))
        return py_fail(CJ_ERROR_INVALID,
                       "shared_bytes must be an integer, and not negative; it is %R", shared);
    if (keywords[NAME_cooperative])
        desc->cooperative = PyObject_IsTrue(keywords[NAME_cooperative]);
    return desc->cooperative >= 0 &&
           (!keywords[NAME_grid] || py_read_dim(keywords[NAME_grid], "grid", &desc->grid)) &&
           (!keywords[NAME_block] || py_read_dim(keywords[NAME_block], "block", &desc->block)) &&
           (!keywords[NAME_cluster] ||
            py_read_dim(keywords[NAME_cluster], "cluster", &desc->cluster));
}

bool py_read_desc(py_call *call, const py_kernel *kernel, py_keywords keywords,
                  cj_launch_desc *desc) {
    *desc = (cj_launch_desc){.struct_size = sizeof *desc};
    if (!kernel->handle)
        return py_fail(CJ_ERROR_INVALID, "get a kernel from Program.kernel()");
    return read_options(keywords, desc) &&
           (!keywords[NAME_stream] || read_stream(call, keywords[NAME_stream])) &&
           py_read_tables(call, kernel->tables, keywords[NAME_consts], &desc->consts,
                          &desc->const_count) &&
           py_read_values(call, kernel, keywords[NAME_values], &desc->values);
}

/* ---- Launches ---- */

static bool prepare(py_call *call, py_kernel *kernel, py_keywords keywords) {
    PyObject *const consts = keywords[NAME_consts] ? keywords[NAME_consts] : Py_None;
    PyObject *const values = keywords[NAME_values] ? keywords[NAME_values] : Py_None;
    if (!py_hold(call, PyObject_CallMethod((PyObject *)kernel, "_prepare", "OO", consts, values)))
        return false;
    call->device = kernel->device;
    return kernel->arguments || py_fail(CJ_ERROR_INTERNAL, "the kernel has no arguments");
}

/* What a launch was called with. */
typedef struct given {
    PyObject *const *args;
    Py_ssize_t count;
    py_keywords keywords;
} given;

static bool unpack(py_call *call, PyObject *tuple, PyObject *dict, given *g) {
    g->count = PyTuple_Size(tuple);
    PyObject **const args = py_alloc(call, (size_t)g->count, sizeof(PyObject *));
    for (Py_ssize_t i = 0; args && i < g->count; i++)
        args[i] = PyTuple_GetItem(tuple, i);
    return (g->args = args) && py_read_keywords(dict, g->keywords);
}

static bool read_args(py_call *call, py_kernel *kernel, const given *g, cj_launch_desc *desc) {
    if (g->count != Py_SIZE(kernel->arguments)) {
        Py_XDECREF(PyObject_CallMethod((PyObject *)kernel, "_check_count", "n", g->count));
        return false;
    }
    cj_arg *const args = py_alloc(call, (size_t)g->count, sizeof *args);
    bool ok = args != NULL;
    for (Py_ssize_t i = 0; ok && i < g->count; i++)
        ok = py_read_arg(call, (py_slot *)PyTuple_GetItem(kernel->arguments, i), g->args[i],
                         &args[i]);
    desc->args = args;
    desc->arg_count = (size_t)g->count;
    return ok;
}

static bool read_launch(py_call *call, py_kernel *kernel, given *g, cj_launch_desc *desc) {
    if (!g->keywords[NAME_grid] || !g->keywords[NAME_block])
        return py_fail(CJ_ERROR_INVALID, "a launch needs the keywords grid and block");
    if ((!kernel->arguments && !prepare(call, kernel, g->keywords)) ||
        !py_read_desc(call, kernel, g->keywords, desc) || !read_args(call, kernel, g, desc))
        return false;
    desc->stream = call->stream;
    return py_call_settle(call);
}

static bool launch(py_call *call, py_kernel *kernel, given *g, cj_node **node) {
    cj_launch_desc desc;
    bool ok = read_launch(call, kernel, g, &desc);
    desc.node = node;
    if (ok)
        PY_CALL(ok, cj_launch(kernel->handle, &desc));
    return ok;
}

/* Python 3.12 and later call this, which spares them a tuple and a dictionary. */
static PyObject *kernel_vectorcall(PyObject *self, PyObject *const *args, size_t flagged_count,
                                   PyObject *names) {
    py_kernel *const kernel = (py_kernel *)self;
    given g = {args, (Py_ssize_t)(flagged_count & PY_SSIZE_T_MAX), {0}};
    for (Py_ssize_t i = 0; names && i < Py_SIZE(names); i++)
        if (!add_keyword(g.keywords, PyTuple_GetItem(names, i), args[g.count + i]))
            return NULL;
    py_call call;
    py_call_begin(&call, kernel->device);
    const bool ok = launch(&call, kernel, &g, NULL);
    py_call_end(&call);
    return py_none_if(ok);
}

static bool launch_packed(PyObject *self, PyObject *args, PyObject *keywords, cj_node **node) {
    py_kernel *const kernel = (py_kernel *)self;
    py_call call;
    given g;
    py_call_begin(&call, kernel->device);
    const bool ok = unpack(&call, args, keywords, &g) && launch(&call, kernel, &g, node);
    py_call_end(&call);
    return ok;
}

static PyObject *kernel_call(PyObject *self, PyObject *args, PyObject *keywords) {
    return py_none_if(launch_packed(self, args, keywords, NULL));
}

static PyObject *kernel_capture(PyObject *self, PyObject *args, PyObject *keywords) {
    cj_node *node = NULL;
    bool ok = launch_packed(self, args, keywords, &node);
    if (ok && !node)
        ok = py_fail(CJ_ERROR_INVALID, "a launch with an empty grid has no node to update");
    return py_handle(PY_NODE, node, ok);
}

static PyObject *kernel_update(PyObject *self, PyObject *positional, PyObject *keywords) {
    py_kernel *const kernel = (py_kernel *)self;
    PyObject *handle = NULL;
    PyObject *args = NULL;
    struct CUgraphExec_st *exec = NULL;
    if (!PyArg_ParseTuple(positional, "OO&O!", &handle, py_as_address, &exec, &PyTuple_Type, &args))
        return NULL;
    cj_node *const node = PyCapsule_GetPointer(handle, PY_NODE);
    py_call call;
    given g;
    cj_launch_desc desc;
    py_call_begin(&call, kernel->device);
    call.stream_given = true;
    bool ok = node && unpack(&call, args, keywords, &g) && read_launch(&call, kernel, &g, &desc);
    if (ok)
        PY_CALL(ok, cj_node_update(node, exec, &desc));
    py_call_end(&call);
    return py_none_if(ok);
}

/* ---- The type. Threads may race to set a field, and the first one's stays. ---- */

static PyObject *kernel_open(PyObject *self, PyObject *args) {
    py_kernel *const kernel = (py_kernel *)self;
    PyObject *handle = NULL;
    PyObject *tables = NULL;
    cj_program *program = NULL;
    cj_kernel *found = NULL;
    const char *name = NULL;
    int device = 0;
    bool ok = PyArg_ParseTuple(args, "OzO!i", &handle, &name, &PyDict_Type, &tables, &device) &&
              py_as_program(handle, &program);
    if (ok && !kernel->handle)
        PY_CALL(ok, cj_program_kernel(program, name, &found));
    if (ok && !kernel->handle) {
        kernel->handle = found;
        kernel->vectorcall = kernel_vectorcall;
        kernel->program = Py_NewRef(handle);
        kernel->tables = Py_NewRef(tables);
        kernel->device = device;
    }
    return py_none_if(ok);
}

static PyObject *kernel_set_arguments(PyObject *self, PyObject *slots) {
    py_kernel *const kernel = (py_kernel *)self;
    const Py_ssize_t count = PyTuple_Size(slots);
    bool ok = count >= 0;
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = py_as_slot(PyTuple_GetItem(slots, i)) != NULL;
    if (ok && !kernel->arguments)
        kernel->arguments = Py_NewRef(slots);
    return py_none_if(ok);
}

static void kernel_dealloc(PyObject *self) {
    const py_kernel *const kernel = (py_kernel *)self;
    Py_XDECREF(kernel->arguments);
    Py_XDECREF(kernel->tables);
    Py_XDECREF(kernel->program);
    py_free_instance(self);
}

#define WITH_KEYWORDS(name, function) \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, NULL }

static PyMethodDef methods[] = {{"_open", kernel_open, METH_VARARGS, NULL},
                                {"_set_arguments", kernel_set_arguments, METH_O, NULL},
                                WITH_KEYWORDS("_capture", kernel_capture),
                                WITH_KEYWORDS("_update", kernel_update),
                                WITH_KEYWORDS("_batch", py_kernel_batch),
                                WITH_KEYWORDS("_args", py_kernel_args),
                                WITH_KEYWORDS("_explain", py_kernel_explain),
                                WITH_KEYWORDS("_choice", py_kernel_choice),
                                WITH_KEYWORDS("_occupancy", py_kernel_occupancy),
                                WITH_KEYWORDS("_warm", py_kernel_warm),
                                {0}};
static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(py_kernel, vectorcall), READONLY, NULL}, {0}};
static PyType_Slot parts[] = {{Py_tp_call, kernel_call},
                              {Py_tp_dealloc, kernel_dealloc},
                              {Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {0}};
/* The stable ABI names this flag from 3.12 on. 3.11 has it too, but no subclass inherits it. */
enum { HAS_VECTORCALL = 1 << 11 };
PyType_Spec py_kernel_spec = {"constjit._core.Kernel", sizeof(py_kernel), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | HAS_VECTORCALL, parts};
