// Relaxes each 16-bit sample towards a level that is held, ramped up, or the limit of logistic
// growth.
enum { HOLD, RAMP, LOGISTIC };
struct settings {
    int count, mode, steps, level, tau;
};
__constant__ settings s;

extern "C" __global__ void run(int *__restrict__ out, const int *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.count)
        return;
    int x = in[t] & 0x7fff;
    for (int i = 1; i <= s.steps; i++)
        switch (s.mode) {
        case HOLD:
            x += (s.level - x) / s.tau;
            break;
        case RAMP:
            x += (s.level * i / s.steps - x) / s.tau;
            break;
        case LOGISTIC:
            x += x * (s.level - x) / s.level / s.tau;
            break;
        }
    out[t] = x;
}
