/* Captures, and graphs that are a line of operations. A graph is its own executable form. */
#include <stdlib.h>

#include "internal.h"

struct CUuserObject_st {
    void *pointer;
    CUhostFn destroy;
    CUuserObject next;
};

struct CUgraph_st {
    STAILQ_HEAD(, operation) operations;
    CUuserObject objects;
    int references;
};

/* A graph would read the host's memory at each replay, and an event would join other streams. */
CUresult add_to_graph(CUgraph graph, operation *work) {
    if (work->staged || !(work->to || work->function)) {
        free_operation(work);
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    STAILQ_INSERT_TAIL(&graph->operations, work, next);
    return CUDA_SUCCESS;
}

void release_graph(CUgraph graph) {
    if (--graph->references > 0)
        return;
    for (operation *work = STAILQ_FIRST(&graph->operations), *next = NULL; work; work = next) {
        next = STAILQ_NEXT(work, next);
        free_operation(work);
    }
    for (CUuserObject next = NULL; graph->objects; graph->objects = next) {
        next = graph->objects->next;
        cuUserObjectRelease(graph->objects, 1);
    }
    free(graph);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER(true);
    (void)mode;
    CUgraph graph = duplicate(&(struct CUgraph_st){.references = 1}, sizeof *graph);
    STAILQ_INIT(&graph->operations);
    resolve(hStream)->capture = graph;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    ENTER(true);
    *phGraph = resolve(hStream)->capture;
    resolve(hStream)->capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    ENTER(true);
    *captureStatus =
        resolve(hStream)->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-non-const-parameter): the driver's own signature */
CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out) {
    (void)id_out, (void)dependencies_out, (void)numDependencies_out;
    *graph_out = resolve(hStream)->capture;
    return cuStreamIsCapturing(hStream, captureStatus_out);
}
/* NOLINTEND(readability-non-const-parameter) */

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned initialRefcount, unsigned flags) {
    ENTER(true);
    (void)initialRefcount, (void)flags;
    *object_out = duplicate(&(struct CUuserObject_st){ptr, destroy, NULL}, sizeof **object_out);
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    (void)count;
    object->destroy(object->pointer);
    free(object);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
    ENTER(true);
    (void)count, (void)flags;
    object->next = graph->objects;
    graph->objects = object;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    ENTER(true);
    (void)flags;
    hGraph->references++;
    *phGraphExec = (CUgraphExec)hGraph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER(true);
    CUgraph graph = (CUgraph)hGraphExec;
    for (const operation *work = STAILQ_FIRST(&graph->operations); work;
         work = STAILQ_NEXT(work, next)) {
        operation copy = *work;
        copy.params = resize(NULL, work->param_count, sizeof *copy.params);
        for (size_t i = 0; i < work->param_count; i++)
            copy.params[i] =
                (fake_bytes){.data = duplicate(work->params[i].data, work->params[i].size),
                             .size = work->params[i].size};
        enqueue(hStream, copy);
    }
    graph->references++;
    return enqueue(hStream, (operation){.graph = graph});
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER(false);
    release_graph(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
}
