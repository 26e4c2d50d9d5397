/* The FIR filter that the compile and kernel timings use. */
#include <math.h>

#include "bench.h"

const char fir_source[] = {
#include "kernels_src/fir.inc"
};

const char *fixed_fir_source(int taps) {
    static char source[1024];
    snprintf(source, sizeof source,
             "__constant__ float taps[%d];\n"
             "extern \"C\" __global__ void fir(float *out, const float *in, int n) {\n"
             "    int t = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (t >= n) return;\n"
             "    float sum = 0;\n"
             "    for (int i = 0; i < %d; i++) sum += taps[i] * in[t + i];\n"
             "    out[t] = sum;\n"
             "}\n",
             taps, taps);
    return source;
}

void fill_random(float *values, size_t count) {
    static unsigned seed = 1;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(rand_r(&seed) % 2001 - 1000) / 1000;
}

bool fir_is_right(const float *device_out, const float *in, int n, const float *taps,
                  int tap_count) {
    float *const out = malloc((size_t)n * sizeof *out);
    verify(out != NULL, "out of memory");
    check(cj_download(engine, out, device_out, (size_t)n * sizeof *out, stream));
    /* Every output of a short signal; of a long one, a prime stride that visits each lane. */
    const int stride = n > 100000 ? 61 : 1;
    bool right = true;
    for (int t = n - 1; t >= 0; t -= stride) {
        float sum = 0;
        for (int i = 0; i < tap_count; i++)
            sum = fmaf(taps[i], in[t + i], sum);
        right &= out[t] == sum;
    }
    free(out);
    CU(cuMemsetD8Async, (CUdeviceptr)device_out, 0xFF, (size_t)n * sizeof *out, stream);
    check(cj_sync(engine, stream));
    return right;
}
