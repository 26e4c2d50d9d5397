/* Direct calls to the driver that constjit has opened, for tests and the benchmark. */
#ifndef TESTS_RAW_DRIVER_H
#define TESTS_RAW_DRIVER_H

#include <constjit.h>
#include <cuda.h>

/* CU(cuStreamCreate, &stream, 0) calls that function, and ends the process if it fails. */
#define CU(function, ...) raw_check(RAW(function)(__VA_ARGS__), #function)
#define RAW(function) ((__typeof__(function) *)raw_function(CJ_LIBRARY_DRIVER, RAW_NAME(function)))
#define RAW_NAME(function) #function

typedef void (*raw_pointer)(void);
raw_pointer raw_function(cj_library library, const char *name);
void raw_check(long long result, const char *function);

/* Makes the first GPU's primary context current on this thread. */
void enter_primary_context(void);
/* A stream that does not synchronise with the default one. */
CUstream new_stream(void);
/* Gives the captured graph, ready to launch. */
CUgraphExec end_capture(CUstream stream);
/* The same, but the graph lives on, as a node's updates need. */
CUgraphExec end_capture_keeping(CUstream stream, CUgraph *graph);

#endif
