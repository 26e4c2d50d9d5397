// One D2Q9 lattice-Boltzmann step for a driven channel: pull streaming, then BGK collision.
// Each direction has a plane of nx * ny cells. With `walls`, the top and bottom bounce back.
struct settings {
    int nx, ny, walls;
    float tau, force_x, force_y;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ out, const float *__restrict__ in) {
    const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const int cell = blockIdx.x * blockDim.x + threadIdx.x, cells = s.nx * s.ny;
    if (cell >= cells)
        return;
    const int x = cell % s.nx, y = cell / s.nx;
    float f[9], rho = 0, ux = 0, uy = 0;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        const int from_x = (x - cx[q] + s.nx) % s.nx, from_y = (y - cy[q] + s.ny) % s.ny;
        const bool bounces = s.walls && from_y != y - cy[q];
        f[q] = in[bounces ? opposite[q] * cells + cell : q * cells + from_y * s.nx + from_x];
        rho += f[q];
        ux += cx[q] * f[q];
        uy += cy[q] * f[q];
    }
    ux = (ux + s.tau * s.force_x) / rho;
    uy = (uy + s.tau * s.force_y) / rho;
    const float omega = 1 / s.tau, speed = 1.5f * (ux * ux + uy * uy);
#pragma unroll
    for (int q = 0; q < 9; q++) {
        const float weight = q == 0 ? 4.f / 9 : q < 5 ? 1.f / 9 : 1.f / 36;
        const float cu = 3 * (cx[q] * ux + cy[q] * uy);
        const float equilibrium = weight * rho * (1 + cu + 0.5f * cu * cu - speed);
        out[q * cells + cell] = f[q] + omega * (equilibrium - f[q]);
    }
}
