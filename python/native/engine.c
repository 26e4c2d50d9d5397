/* The functions on engines. */
#include "native.h"

static PyObject *engine_create(PyObject *module, PyObject *args) {
    (void)module;
    cj_engine_desc desc = {.struct_size = sizeof desc, .log = py_log, .interrupt = py_interrupt};
    unsigned long long cache_bytes = 0;
    unsigned long long compile_bytes = 0;
    Py_ssize_t length = 0;
    cj_engine *engine = NULL;
    bool ok = PyArg_ParseTuple(args, "izz#KIppKI", &desc.device, &desc.arch, &desc.cache_dir,
                               &length, &cache_bytes, &desc.max_variants, &desc.trust_cache,
                               &desc.isolate_compiler, &compile_bytes, &desc.max_compile_seconds);
    desc.max_cache_bytes = cache_bytes;
    desc.max_compile_bytes = compile_bytes;
    if (ok)
        PY_CALL(ok, cj_engine_create(&engine, &desc));
    return py_handle(PY_ENGINE, engine, ok);
}

static PyObject *engine_info(PyObject *module, PyObject *handle) {
    (void)module;
    cj_engine *engine = NULL;
    cj_engine_info info = {.struct_size = sizeof info};
    return py_as_engine(handle, &engine) && py_check(cj_engine_get_info(engine, &info))
               ? Py_BuildValue("sN", info.arch, py_text(info.device_name))
               : NULL;
}

#define NUMBER(from, field) #field, (unsigned long long)(from).field

static PyObject *engine_counters(PyObject *module, PyObject *handle) {
    (void)module;
    cj_engine *engine = NULL;
    cj_counters c = {.struct_size = sizeof c};
    bool ok = py_as_engine(handle, &engine);
    if (ok)
        PY_CALL(ok, cj_engine_get_counters(engine, &c));
    return ok ? Py_BuildValue("{sK sK sK sK sK sK sK sK sK sK}", NUMBER(c, compiles),
                              NUMBER(c, checks), NUMBER(c, hits), NUMBER(c, evictions),
                              NUMBER(c, variants), NUMBER(c, uploads), NUMBER(c, upload_bytes),
                              NUMBER(c, buffer_bytes), NUMBER(c, cached), NUMBER(c, trials))
              : NULL;
}

static PyObject *engine_wait(PyObject *module, PyObject *handle) {
    (void)module;
    cj_engine *engine = NULL;
    bool ok = py_as_engine(handle, &engine);
    if (ok)
        PY_CALL(ok, cj_engine_wait(engine));
    return py_none_if(ok);
}

static PyObject *engine_freeze(PyObject *module, PyObject *args) {
    (void)module;
    cj_engine *engine = NULL;
    int frozen = 0;
    bool ok = PyArg_ParseTuple(args, "O&p", py_as_engine, &engine, &frozen);
    if (ok)
        PY_CALL(ok, cj_engine_freeze(engine, frozen));
    return py_none_if(ok);
}

static PyObject *engine_sync(PyObject *module, PyObject *args) {
    (void)module;
    cj_engine *engine = NULL;
    cj_stream stream = NULL;
    bool ok = PyArg_ParseTuple(args, "O&O&", py_as_engine, &engine, py_as_address, &stream);
    if (ok)
        PY_CALL(ok, cj_sync(engine, stream));
    return py_none_if(ok);
}

/* ---- The disk cache ---- */

static PyObject *cache_info(PyObject *module, PyObject *handle) {
    (void)module;
    cj_engine *engine = NULL;
    cj_cache_info c = {.struct_size = sizeof c};
    bool ok = py_as_engine(handle, &engine);
    if (ok)
        PY_CALL(ok, cj_cache_get_info(engine, &c));
    return ok ? Py_BuildValue("{sN sK sK sK sK}", "dir",
                              c.dir ? PyUnicode_DecodeFSDefault(c.dir) : Py_NewRef(Py_None),
                              NUMBER(c, entries), NUMBER(c, bytes), NUMBER(c, max_bytes),
                              NUMBER(c, failed_writes))
              : NULL;
}

static PyObject *cache_clear(PyObject *module, PyObject *handle) {
    (void)module;
    cj_engine *engine = NULL;
    bool ok = py_as_engine(handle, &engine);
    if (ok)
        PY_CALL(ok, cj_cache_clear(engine));
    return py_none_if(ok);
}

/* ---- Device memory ---- */

static PyObject *memory_alloc(PyObject *module, PyObject *args) {
    (void)module;
    cj_engine *engine = NULL;
    Py_ssize_t bytes = 0;
    void *pointer = NULL;
    bool ok = PyArg_ParseTuple(args, "O&n", py_as_engine, &engine, &bytes);
    if (ok)
        PY_CALL(ok, cj_alloc(engine, (size_t)bytes, &pointer));
    return ok ? PyLong_FromVoidPtr(pointer) : NULL;
}

static PyObject *memory_free(PyObject *module, PyObject *args) {
    (void)module;
    cj_engine *engine = NULL;
    void *pointer = NULL;
    bool ok = PyArg_ParseTuple(args, "O&O&", py_as_engine, &engine, py_as_address, &pointer);
    /* The collector may free a buffer at any time, and this takes no lock of a compile. */
    if (ok)
        PY_CALL_ANYWHERE(ok, cj_free(engine, pointer));
    return py_none_if(ok);
}

static PyObject *copy(PyObject *args, bool upload) {
    cj_engine *engine = NULL;
    void *device = NULL;
    cj_stream stream = NULL;
    Py_buffer host;
    bool ok = PyArg_ParseTuple(args, upload ? "O&O&O&y*" : "O&O&O&w*", py_as_engine, &engine,
                               py_as_address, &device, py_as_address, &stream, &host);
    if (!ok)
        return NULL;
    PY_CALL(ok, upload ? cj_upload(engine, device, host.buf, (size_t)host.len, stream)
                       : cj_download(engine, host.buf, device, (size_t)host.len, stream));
    PyBuffer_Release(&host);
    return py_none_if(ok);
}

static PyObject *memory_upload(PyObject *module, PyObject *args) {
    (void)module;
    return copy(args, true);
}

static PyObject *memory_download(PyObject *module, PyObject *args) {
    (void)module;
    return copy(args, false);
}

PyMethodDef py_engine_functions[] = {{"engine_create", engine_create, METH_VARARGS, NULL},
                                     {"engine_info", engine_info, METH_O, NULL},
                                     {"engine_counters", engine_counters, METH_O, NULL},
                                     {"engine_wait", engine_wait, METH_O, NULL},
                                     {"engine_freeze", engine_freeze, METH_VARARGS, NULL},
                                     {"engine_sync", engine_sync, METH_VARARGS, NULL},
                                     {"cache_info", cache_info, METH_O, NULL},
                                     {"cache_clear", cache_clear, METH_O, NULL},
                                     {"memory_alloc", memory_alloc, METH_VARARGS, NULL},
                                     {"memory_free", memory_free, METH_VARARGS, NULL},
                                     {"memory_upload", memory_upload, METH_VARARGS, NULL},
                                     {"memory_download", memory_download, METH_VARARGS, NULL},
                                     {0}};
