/* Captures, and graphs that are a line of operations. An executable is a copy of its graph. */
#include <stdlib.h>

#include "internal.h"

struct CUuserObject_st {
    void *pointer;
    CUhostFn destroy;
    CUuserObject next;
};

struct CUgraph_st {
    STAILQ_HEAD(, operation) operations;
    CUgraphNode last;
    CUuserObject objects;
    CUgraph original; /* an executable's, which it holds */
    int references;
};

/* A graph would read the host's memory at each replay, and an event would join other streams. */
CUresult add_to_graph(CUgraph graph, operation *work) {
    if (work->staged || !(work->to || work->function)) {
        free_operation(work);
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    STAILQ_INSERT_TAIL(&graph->operations, work, next);
    graph->last = (CUgraphNode)work;
    return CUDA_SUCCESS;
}

static void free_graph(CUgraph graph) {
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

void release_graph(CUgraph graph) {
    for (CUgraph original = NULL; graph && --graph->references == 0; graph = original) {
        original = graph->original;
        free_graph(graph);
    }
}

static CUgraph new_graph(CUgraph original) {
    CUgraph graph =
        duplicate(&(struct CUgraph_st){.original = original, .references = 1}, sizeof *graph);
    STAILQ_INIT(&graph->operations);
    return graph;
}

static operation copy_of(const operation *work) {
    operation copy = *work;
    copy.node = work;
    copy.params = resize(NULL, work->param_count, sizeof *copy.params);
    for (size_t i = 0; i < work->param_count; i++)
        copy.params[i] = (fake_bytes){.data = duplicate(work->params[i].data, work->params[i].size),
                                      .size = work->params[i].size};
    return copy;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER(true);
    (void)mode;
    resolve(hStream)->capture = new_graph(NULL);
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
    CUgraph graph = resolve(hStream)->capture;
    (void)id_out;
    if (graph_out)
        *graph_out = graph;
    if (graph && dependencies_out) {
        *dependencies_out = &graph->last;
        *numDependencies_out = graph->last != NULL;
    }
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
    CUgraph copy = new_graph(hGraph);
    for (const operation *work = STAILQ_FIRST(&hGraph->operations); work;
         work = STAILQ_NEXT(work, next)) {
        const operation made = copy_of(work);
        (void)add_to_graph(copy, duplicate(&made, sizeof made));
    }
    *phGraphExec = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

static operation *find_node(CUgraphExec exec, CUgraphNode node) {
    operation *work = STAILQ_FIRST(&((CUgraph)exec)->operations);
    while (work && work->node != (const operation *)node)
        work = STAILQ_NEXT(work, next);
    return work;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    ENTER(true);
    const CUDA_KERNEL_NODE_PARAMS *const p = nodeParams;
    const CUlaunchConfig config = {p->gridDimX,
                                   p->gridDimY,
                                   p->gridDimZ,
                                   p->blockDimX,
                                   p->blockDimY,
                                   p->blockDimZ,
                                   .sharedMemBytes = p->sharedMemBytes};
    operation *const work = find_node(hGraphExec, hNode);
    operation made;
    const CUresult result = work ? make_launch(&config, p->func, p->kernelParams, p->extra, &made)
                                 : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS)
        return result;
    free_bytes(work->params, work->param_count);
    made.next = work->next;
    made.node = work->node;
    made.disabled = work->disabled;
    *work = made;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
    ENTER(true);
    operation *const work = find_node(hGraphExec, hNode);
    if (work)
        work->disabled = !isEnabled;
    return work ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER(true);
    CUgraph graph = (CUgraph)hGraphExec;
    for (const operation *work = STAILQ_FIRST(&graph->operations); work;
         work = STAILQ_NEXT(work, next))
        if (!work->disabled)
            enqueue(hStream, copy_of(work));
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
