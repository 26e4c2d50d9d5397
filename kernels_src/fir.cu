// A finite impulse response filter. `in` holds n + CJ_LEN(taps) - 1 samples.
extern __constant__ float taps[];

extern "C" __global__ void fir(float *out, const float *in, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n)
        return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++)
        sum += taps[i] * in[t + i];
    out[t] = sum;
}
