// A box blur. The image's edges repeat outwards.
struct settings {
    int width, height, radius;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.width * s.height)
        return;
    const int x = t % s.width, y = t / s.width, side = 2 * s.radius + 1;
    float sum = 0;
    for (int dy = -s.radius; dy <= s.radius; dy++) {
        const float *row = in + min(max(y + dy, 0), s.height - 1) * s.width;
        for (int dx = -s.radius; dx <= s.radius; dx++)
            sum += row[min(max(x + dx, 0), s.width - 1)];
    }
    out[t] = sum / (side * side);
}
