// A polyphase resampler, by the ratio up / down. `filter` has up * taps_per_phase coefficients.
// `in` starts with taps_per_phase - 1 samples of history.
struct settings {
    int count, up, down, taps_per_phase;
    float gain;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in,
                               const float *__restrict__ filter) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.count)
        return;
    const long long position = (long long)t * s.down;
    const int phase = position % s.up;
    const float *newest = in + position / s.up + s.taps_per_phase - 1;
    float sum = 0;
    for (int k = 0; k < s.taps_per_phase; k++)
        sum += filter[k * s.up + phase] * newest[-k];
    out[t] = s.gain * sum;
}
