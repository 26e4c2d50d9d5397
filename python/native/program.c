/* The functions on programs and value sets. */
#include "native.h"

/* ---- Creating ---- */

static bool read_strings(py_call *call, PyObject *tuple, const char *const **strings) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    const char **const list = count >= 0 ? py_alloc(call, (size_t)count + 1, sizeof *list) : NULL;
    for (Py_ssize_t i = 0; list && i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &list[i]))
            return false;
    if (list)
        list[count] = NULL;
    return (*strings = list) != NULL;
}

/* Each is a name, bytes, and whether those were read from that name. */
static bool read_files(py_call *call, PyObject *tuple, const cj_file **files, size_t *count) {
    const Py_ssize_t length = PyTuple_Size(tuple);
    cj_file *const list = length >= 0 ? py_alloc(call, (size_t)length, sizeof *list) : NULL;
    for (Py_ssize_t i = 0; list && i < length; i++) {
        Py_ssize_t bytes = 0;
        int from_disk = 0;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "yy#p", &list[i].name, &list[i].text,
                              &bytes, &from_disk))
            return false;
        list[i].bytes = (size_t)bytes;
        list[i].reserved = from_disk ? CJ_WAS_READ : 0;
    }
    *count = (size_t)length;
    return (*files = list) != NULL;
}

static PyObject *program_create(PyObject *module, PyObject *args) {
    (void)module;
    enum { SOURCES, HEADERS, LINKS, DEFINES, PATHS, OPTIONS, SLOTS, SCALARS, PARTS };
    PyObject *p[PARTS];
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_program_desc desc = {.struct_size = sizeof desc};
    py_call call;
    py_call_begin(&call, -1);
    bool ok = PyArg_ParseTuple(args, "O&O!zOOOOOOOiiip", py_as_engine, &engine, &PyDict_Type,
                               &p[SLOTS], &desc.name, &p[SOURCES], &p[HEADERS], &p[LINKS],
                               &p[DEFINES], &p[PATHS], &p[OPTIONS], &p[SCALARS], &desc.sizing,
                               &desc.home, &desc.compiler, &desc.checked) &&
              read_files(&call, p[SOURCES], &desc.sources, &desc.source_count) &&
              read_files(&call, p[HEADERS], &desc.headers, &desc.header_count) &&
              read_files(&call, p[LINKS], &desc.links, &desc.link_count) &&
              read_strings(&call, p[DEFINES], &desc.defines) &&
              read_strings(&call, p[PATHS], &desc.include_paths) &&
              read_strings(&call, p[OPTIONS], &desc.options) &&
              py_read_tables(&call, p[SLOTS], p[SCALARS], &desc.scalars, &desc.scalar_count);
    if (ok)
        PY_CALL(ok, cj_program_create(&program, engine, &desc));
    py_call_end(&call);
    return py_handle(PY_PROGRAM, program, ok);
}

static PyObject *values_create(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *slots = NULL;
    PyObject *consts = NULL;
    const cj_binding *bindings = NULL;
    size_t count = 0;
    cj_values *values = NULL;
    py_call call;
    py_call_begin(&call, -1);
    call.stream_given = true;
    bool ok = PyArg_ParseTuple(args, "O!O", &PyDict_Type, &slots, &consts) &&
              py_read_tables(&call, slots, consts, &bindings, &count);
    if (ok)
        PY_CALL(ok, cj_values_create(&values, bindings, count));
    py_call_end(&call);
    return py_handle(PY_VALUES, values, ok);
}

/* ---- Stored values ---- */

/* With `first`, it stores a part of its one constant, from that byte on. */
static PyObject *program_set(PyObject *module, PyObject *args) {
    (void)module;
    cj_program *program = NULL;
    PyObject *slots = NULL;
    PyObject *consts = NULL;
    const cj_binding *bindings = NULL;
    size_t count = 0;
    int device = 0;
    Py_ssize_t first = -1;
    if (!PyArg_ParseTuple(args, "O&iO!O|n", py_as_program, &program, &device, &PyDict_Type, &slots,
                          &consts, &first))
        return NULL;
    py_call call;
    py_call_begin(&call, device);
    /* The library waits for all streams. */
    call.stream_given = true;
    bool ok = py_read_tables(&call, slots, consts, &bindings, &count);
    if (ok && first >= 0 && count == 1 && bindings->element_size > 0)
        PY_CALL(ok, cj_program_set_part(program, bindings, (size_t)first / bindings->element_size));
    else if (ok)
        PY_CALL(ok, cj_program_set(program, bindings, count));
    py_call_end(&call);
    return py_none_if(ok);
}

static PyObject *program_get(PyObject *module, PyObject *args) {
    (void)module;
    cj_program *program = NULL;
    const char *name = NULL;
    Py_buffer out;
    bool ok = PyArg_ParseTuple(args, "O&sw*", py_as_program, &program, &name, &out);
    if (!ok)
        return NULL;
    PY_CALL(ok, cj_program_get(program, name, out.buf, (size_t)out.len));
    PyBuffer_Release(&out);
    return py_none_if(ok);
}

static PyObject *program_address(PyObject *module, PyObject *args) {
    (void)module;
    cj_program *program = NULL;
    const char *name = NULL;
    void *address = NULL;
    size_t bytes = 0;
    bool ok = PyArg_ParseTuple(args, "O&s", py_as_program, &program, &name);
    if (ok)
        PY_CALL(ok, cj_program_address(program, name, &address, &bytes));
    return ok ? Py_BuildValue("Nn", PyLong_FromVoidPtr(address), (Py_ssize_t)bytes) : NULL;
}

/* ---- Names and types ---- */

static PyObject *describe(const cj_symbol_info *info) {
    static const char *const roles[] = {"kernel", "fixed",     "unsized",
                                        "scalar", "read_only", "variable"};
    return Py_BuildValue("{sN sN ss si sn sn sn}", "name", py_text(info->name), "type",
                         py_text(info->type), "role", roles[info->role], "kind", (int)info->kind,
                         "element_bytes", (Py_ssize_t)info->element_bytes, "count",
                         (Py_ssize_t)info->count, "bytes", (Py_ssize_t)info->bytes);
}

static PyObject *program_symbol(PyObject *module, PyObject *args) {
    (void)module;
    cj_program *program = NULL;
    const char *name = NULL;
    cj_symbol_info info;
    bool ok = PyArg_ParseTuple(args, "O&s", py_as_program, &program, &name);
    if (ok)
        PY_CALL(ok, cj_program_symbol(program, name, &info));
    return ok ? describe(&info) : NULL;
}

static PyObject *program_symbols(PyObject *module, PyObject *handle) {
    (void)module;
    cj_program *program = NULL;
    cj_symbol_info *infos = NULL;
    size_t count = 0;
    size_t capacity = 0;
    py_call call;
    py_call_begin(&call, -1);
    bool ok = py_as_program(handle, &program);
    /* Another thread may add names between two rounds. */
    while (ok && (!infos || count > capacity)) {
        capacity = count;
        ok = (infos = py_alloc(&call, capacity, sizeof *infos)) != NULL;
        if (ok)
            PY_CALL(ok, cj_program_symbols(program, infos, capacity, &count));
    }
    PyObject *list = ok ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < count; i++) {
        PyObject *const item = py_hold(&call, describe(&infos[i]));
        if (!item || PyList_Append(list, item) < 0)
            Py_CLEAR(list);
    }
    py_call_end(&call);
    return list;
}

static PyObject *program_evaluate(PyObject *module, PyObject *args) {
    (void)module;
    cj_program *program = NULL;
    const char *declarations = NULL;
    const char *expression = NULL;
    Py_buffer out;
    bool ok =
        PyArg_ParseTuple(args, "O&ssw*", py_as_program, &program, &declarations, &expression, &out);
    if (!ok)
        return NULL;
    PY_CALL(ok, cj_program_evaluate(program, declarations, expression, out.buf, (size_t)out.len));
    PyBuffer_Release(&out);
    return py_none_if(ok);
}

PyMethodDef py_program_functions[] = {{"program_create", program_create, METH_VARARGS, NULL},
                                      {"values_create", values_create, METH_VARARGS, NULL},
                                      {"program_set", program_set, METH_VARARGS, NULL},
                                      {"program_get", program_get, METH_VARARGS, NULL},
                                      {"program_address", program_address, METH_VARARGS, NULL},
                                      {"program_symbol", program_symbol, METH_VARARGS, NULL},
                                      {"program_symbols", program_symbols, METH_O, NULL},
                                      {"program_evaluate", program_evaluate, METH_VARARGS, NULL},
                                      {0}};
