#include "driver.h"

enum { MOST_GRAPHS = 4 };

static CUgraphExec graphs[MOST_GRAPHS];
static size_t graph_count;

void begin_capture(void) {
    enter_primary_context();
    CU(cuStreamBeginCapture, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

void replay_capture(void) {
    ck_assert_uint_lt(graph_count, MOST_GRAPHS);
    graphs[graph_count] = end_capture(NULL);
    CU(cuGraphLaunch, graphs[graph_count++], NULL);
}

void destroy_graphs(void) {
    CU(cuStreamSynchronize, NULL);
    while (graph_count > 0)
        CU(cuGraphExecDestroy, graphs[--graph_count]);
}
