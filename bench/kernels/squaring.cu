// Squares each number again and again, modulo a prime.
struct settings {
    int count, steps;
    unsigned modulus;
};
__constant__ settings s;

extern "C" __global__ void run(unsigned *__restrict__ out, const unsigned *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.count)
        return;
    unsigned x = in[t];
    for (int i = 0; i < s.steps; i++)
        x = (unsigned long long)x * x % s.modulus;
    out[t] = x;
}
