/* What the library and the isolated compiler tell each other, through one file: first an order, and
 * then in its place the answer. */
#ifndef CJ_CUDA_WIRE_H
#define CJ_CUDA_WIRE_H

#include "cuda/invoke.h"

/* How the compiler exits if memory runs out, and it cannot answer. */
enum { CJ_EXIT_NO_MEMORY = 71 };

typedef struct cj_order {
    cj_invocation call;
    const char *nvrtc_path;
    uint64_t seconds, bytes; /* its limits */
} cj_order;

typedef struct cj_answer {
    cj_status status;
    const char *message;
    cj_compiled compiled; /* after a failure, only its log */
} cj_answer;

cj_status cj_write_order(cj_arena *arena, int file, const cj_order *order);
cj_status cj_write_answer(cj_arena *arena, int file, const cj_answer *answer);

/* These fail with CJ_ERROR_NOT_FOUND unless the file holds a whole one, from this version. */
cj_status cj_read_order(cj_arena *arena, int file, cj_order *order);
cj_status cj_read_answer(cj_arena *arena, int file, cj_answer *answer);

#endif
