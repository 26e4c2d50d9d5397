// One step of diffusion on a periodic grid.
struct settings {
    int nx, ny, nz;
    float centre, neighbour;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= s.nx * s.ny * s.nz)
        return;
    const int x = t % s.nx, y = t / s.nx % s.ny, z = t / (s.nx * s.ny);
    const auto at = [&](int i, int j, int k) { return in[(k * s.ny + j) * s.nx + i]; };
    const float around = at((x + 1) % s.nx, y, z) + at((x + s.nx - 1) % s.nx, y, z) +
                         at(x, (y + 1) % s.ny, z) + at(x, (y + s.ny - 1) % s.ny, z) +
                         at(x, y, (z + 1) % s.nz) + at(x, y, (z + s.nz - 1) % s.nz);
    out[t] = s.centre * in[t] + s.neighbour * around;
}
