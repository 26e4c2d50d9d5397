// A polynomial by Horner's rule, with one thread for each input.
extern __constant__ float w[];

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    const float x = in[t];
    float y = 0;
    for (int i = 0; i < CJ_LEN(w); i++)
        y = y * x + w[i];
    out[t] = y;
}
