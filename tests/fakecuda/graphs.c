/* Captures. There is one graph, which holds its user objects until a test destroys it. Captured
 * work runs like any other. */
#include "internal.h"

struct CUuserObject_st {
    void *pointer;
    CUhostFn destroy;
    CUuserObject next;
};

static struct CUgraph_st { CUuserObject objects; } the_graph;

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    ENTER(true);
    (void)hStream;
    *captureStatus =
        state.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-non-const-parameter): the driver's own signature */
CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out) {
    (void)id_out, (void)dependencies_out, (void)numDependencies_out;
    *graph_out = &the_graph;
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

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER(false);
    (void)hGraph;
    run_all_streams();
    for (CUuserObject next = NULL; the_graph.objects; the_graph.objects = next) {
        next = the_graph.objects->next;
        cuUserObjectRelease(the_graph.objects, 1);
    }
    return CUDA_SUCCESS;
}
