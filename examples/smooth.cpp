// smooth.cu's main(), ported. It takes that file's path, and needs nvcc at run time only to fill
// the disk cache.
#include <constjit.hpp>
#include <cuda_runtime.h>

#include <iostream>

static bool run(const std::filesystem::path &file) {
    const int n = 1000;
    const std::vector<float> weights = {0.25F, 0.5F, 0.25F};
    const int count = static_cast<int>(weights.size());
    float *in = nullptr;
    float *out = nullptr;
    if (cudaMallocManaged(&in, (n + weights.size()) * sizeof(float)) != cudaSuccess ||
        cudaMallocManaged(&out, n * sizeof(float)) != cudaSuccess)
        return false;
    for (int i = 0; i < n + count; i++)
        in[i] = static_cast<float>(i);

    const dim3 grid((n + 255) / 256);
    const dim3 block(256);
    const constjit::engine engine;
    const constjit::kernel smooth =
        constjit::program(engine, file, CJ_COMPILER_NVCC).kernel("smooth");
    smooth.launch({grid, block}, {constjit::range("taps", weights)}, out, in, n, count);

    bool right = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; right && i < n; i++)
        right = out[i] == static_cast<float>(i + 1);
    return right;
}

int main(int argc, char **argv) {
    try {
        const bool right = run(argc > 1 ? argv[1] : "smooth.cu");
        std::cout << (right ? "the results match the CPU\n" : "the results are wrong\n");
        return right ? 0 : 1;
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
