/* Questions about a launch that is not made. */
#include "native.h"

typedef PyObject *(*question)(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                              PyObject *args);

static PyObject *ask(question answer, PyObject *self, PyObject *args, PyObject *given) {
    const py_kernel *const kernel = (const py_kernel *)self;
    py_call call;
    py_keywords keywords;
    cj_launch_desc desc;
    py_call_begin(&call, kernel->device);
    call.stream_given = call.takes_counts = true;
    const bool ok =
        py_read_keywords(given, keywords) && py_read_desc(&call, kernel, keywords, &desc);
    desc.stream = call.stream;
    PyObject *const result = ok ? answer(&call, kernel->handle, &desc, args) : NULL;
    py_call_end(&call);
    return result;
}

static PyObject *list_of(PyObject *(*make)(const void *item), const void *items, size_t size,
                         size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *const item = make((const char *)items + i * size);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

#define LIST_OF(make, items, count) list_of(make, items, sizeof *(items), count)

static PyObject *size_of(size_t size) {
    return PyLong_FromSize_t(size);
}

static PyObject *text_or_empty(const char *text) {
    return py_text(text ? text : "");
}

static const char *home_of(cj_home home) {
    return home == CJ_HOME_AUTO ? "none" : cj_home_name(home);
}

/* ---- Arguments ---- */

static PyObject *describe_arg(const void *item) {
    const cj_arg *const arg = item;
    const uint64_t unit = CJ_POINTEE(0, 1);
    return Py_BuildValue("IiNN", arg->size, (int)arg->kind, size_of(arg->reserved / unit),
                         size_of(arg->reserved % unit));
}

static PyObject *list_args(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                           PyObject *args) {
    (void)args;
    cj_arg *types = NULL;
    size_t count = 0;
    bool ok = false;
    PY_CALL(ok, cj_kernel_args(kernel, desc, NULL, 0, &count));
    const size_t capacity = count;
    if (!ok || !(types = py_alloc(call, capacity, sizeof *types)))
        return NULL;
    PY_CALL(ok, cj_kernel_args(kernel, desc, types, capacity, &count));
    return ok ? LIST_OF(describe_arg, types, count < capacity ? count : capacity) : NULL;
}

PyObject *py_kernel_args(PyObject *self, PyObject *args, PyObject *given) {
    return ask(list_args, self, args, given);
}

/* ---- The report, with the fields of the command's JSON ---- */

static PyObject *describe_constant(const void *item) {
    const cj_constant_report *const c = item;
    /* clang-format off */
    return Py_BuildValue("{sN sN sN sN ss ss sN sN sN sN sN sN sN}",
        "name", py_text(c->name),
        "count", size_of(c->count),
        "element_bytes", size_of(c->element_bytes),
        "bytes", size_of(c->bytes),
        "home", home_of(c->home),
        "reads", cj_reads_name(c->reads),
        "constant_loads", PyBool_FromLong(c->constant_loads != 0),
        "checked", PyBool_FromLong(c->checked != 0),
        "file", text_or_empty(c->file),
        "line", size_of(c->line),
        "rows", size_of(c->rows),
        "reason", py_text(c->reason),
        "declaration", py_text(c->declaration));
    /* clang-format on */
}

static PyObject *describe_report(const cj_report *r) {
    /* clang-format off */
    return Py_BuildValue("{sN ss ss sN sN sN sN sN sN sN sN sN sN sN}",
        "kernel", py_text(r->kernel),
        "arch", r->arch,
        "assembler", r->assembler,
        "bank_bytes", size_of(r->bank_bytes),
        "param_bytes", size_of(r->param_bytes),
        "registers", size_of(r->registers),
        "stack_bytes", size_of(r->stack_bytes),
        "spill_store_bytes", size_of(r->spill_store_bytes),
        "spill_load_bytes", size_of(r->spill_load_bytes),
        "any_length", PyBool_FromLong(r->any_length != 0),
        "stays_exact", text_or_empty(r->stays_exact),
        "unmerged", text_or_empty(r->unmerged),
        "warnings", text_or_empty(r->warnings),
        "constants", LIST_OF(describe_constant, r->constants, r->constant_count));
    /* clang-format on */
}

static PyObject *explain(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                         PyObject *args) {
    (void)call, (void)args;
    cj_report *report = NULL;
    bool ok = false;
    PY_CALL(ok, cj_explain(kernel, desc->consts, desc->const_count, &report));
    PyObject *const result =
        ok ? Py_BuildValue("N{sN sN sy#}", describe_report(report), "source",
                           py_text(report->source), "ptx", py_text(report->ptx), "cubin",
                           report->cubin, (Py_ssize_t)report->cubin_bytes)
           : NULL;
    cj_report_destroy(report);
    return result;
}

PyObject *py_kernel_explain(PyObject *self, PyObject *args, PyObject *given) {
    return ask(explain, self, args, given);
}

/* ---- What a live kernel runs ---- */

static PyObject *describe_chosen(const void *item) {
    const cj_constant_choice *const c = item;
    return Py_BuildValue("{sN ss sN}", "name", py_text(c->name), "home", home_of(c->home),
                         "baked_bytes", size_of(c->baked_bytes));
}

static PyObject *describe_candidate(const void *item) {
    const cj_candidate_time *const c = item;
    return Py_BuildValue("{ss sd sN}", "name", c->name, "microseconds", c->microseconds, "won",
                         PyBool_FromLong(c->won));
}

static PyObject *choose(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                        PyObject *args) {
    (void)call, (void)args;
    static const char *const kinds[] = {"exact", "any_length", "bounded"};
    cj_choice *c = NULL;
    bool ok = false;
    PY_CALL(ok, cj_kernel_choice(kernel, desc, &c));
    PyObject *const result =
        ok ? Py_BuildValue("{ss sN ss sN sN sN}", "variant", c->variant, "reason",
                           py_text(c->reason), "kind", kinds[c->kind], "baked",
                           PyBool_FromLong(c->baked), "constants",
                           LIST_OF(describe_chosen, c->constants, c->constant_count), "candidates",
                           LIST_OF(describe_candidate, c->candidates, c->candidate_count))
           : NULL;
    cj_choice_destroy(c);
    return result;
}

PyObject *py_kernel_choice(PyObject *self, PyObject *args, PyObject *given) {
    return ask(choose, self, args, given);
}

/* ---- Occupancy and warming ---- */

static PyObject *find_occupancy(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                                PyObject *args) {
    (void)call, (void)args;
    cj_occupancy found = {.struct_size = sizeof found};
    bool ok = false;
    PY_CALL(ok, cj_kernel_occupancy(kernel, desc, &found));
    return ok ? Py_BuildValue("NN", size_of(found.block), size_of(found.resident_blocks)) : NULL;
}

PyObject *py_kernel_occupancy(PyObject *self, PyObject *args, PyObject *given) {
    return ask(find_occupancy, self, args, given);
}

static PyObject *warm(py_call *call, cj_kernel *kernel, const cj_launch_desc *desc,
                      PyObject *args) {
    (void)call;
    int background = 0;
    bool ok = PyArg_ParseTuple(args, "p", &background);
    if (ok)
        PY_CALL(ok,
                cj_warm(kernel, CJ_WARM(.consts = desc->consts, .const_count = desc->const_count,
                                        .values = desc->values, .stream = desc->stream,
                                        .background = background)));
    return py_none_if(ok);
}

PyObject *py_kernel_warm(PyObject *self, PyObject *args, PyObject *given) {
    return ask(warm, self, args, given);
}
