// Pollard's sequence. The work is an argument, so one set of values serves long and tiny launches.
struct settings {
    unsigned modulus, increment;
};
__constant__ settings s;

extern "C" __global__ void run(unsigned *out, unsigned count, int steps) {
    const unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= count)
        return;
    unsigned x = t + s.increment;
    for (int i = 0; i < steps; i++)
        x = ((unsigned long long)x * x + s.increment) % s.modulus;
    out[t] = x;
}
