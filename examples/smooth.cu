// An ordinary nvcc program. smooth.cpp runs its kernel through constjit, with no edit to this file.
#include <iostream>
#include <vector>

__constant__ float taps[1024];

__global__ void smooth(float *out, const float *in, int n, int tap_count) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n)
        return;
    float sum = 0;
    for (int i = 0; i < tap_count; i++)
        sum += taps[i] * in[t + i];
    out[t] = sum;
}

int main() {
    const int n = 1000;
    const std::vector<float> weights = {0.25F, 0.5F, 0.25F};
    const int count = static_cast<int>(weights.size());
    float *in = nullptr;
    float *out = nullptr;
    if (cudaMallocManaged(&in, (n + count) * sizeof(float)) != cudaSuccess ||
        cudaMallocManaged(&out, n * sizeof(float)) != cudaSuccess)
        return 1;
    for (int i = 0; i < n + count; i++)
        in[i] = static_cast<float>(i);

    const dim3 grid((n + 255) / 256);
    const dim3 block(256);
    cudaMemcpyToSymbol(taps, weights.data(), count * sizeof(float));
    smooth<<<grid, block>>>(out, in, n, count);

    bool right = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; right && i < n; i++)
        right = out[i] == static_cast<float>(i + 1);
    std::cout << (right ? "the results match the CPU\n" : "the results are wrong\n");
    return right ? 0 : 1;
}
