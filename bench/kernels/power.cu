// Applies a power law several times.
struct settings {
    int count, steps;
    float gain, offset, power;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.count)
        return;
    float x = in[t];
    for (int i = 0; i < s.steps; i++)
        x = s.gain * powf(x, s.power) + s.offset;
    out[t] = x;
}
