// Each thread adds up READS entries of the table, at places that SEED starts.
#ifndef READS
#define READS 16
#endif
#ifndef SEED
#define SEED in[t]
#endif
extern __constant__ float w[];

extern "C" __global__ void run(float *__restrict__ out, const unsigned *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = SEED;
    float sum = 0;
    for (int i = 0; i < READS; i++) {
        state = state * 1664525u + 1013904223u;
        sum += w[(state >> 16) % CJ_LEN(w)];
    }
    out[t] = sum;
}
