// One of each kind of constant. The cache beside this file was made from these very bytes.
extern __constant__ int w[], rows[];
__constant__ int gain[2] = {3, 5};
__device__ int launches = 100;
namespace geo {
__constant__ int offset = 7;
}

#ifndef SCALE
#define SCALE 1
#endif

extern "C" __global__ void sum(int *out) {
    int total = geo::offset;
    for (int i = 0; i < CJ_LEN(w); i++)
        total += w[i] * gain[i % 2];
    *out = SCALE * total;
    launches++;
}

__global__ void last_of_rows(int *out) {
    *out = 0;
    for (int row = 0; row < CJ_ROWS(rows); row++)
        *out += CJ_ROW(rows, row)[CJ_ROW_LEN(rows, row) - 1];
}
