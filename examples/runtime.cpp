// constjit beside the CUDA runtime, on its pointers and its streams.
#include <constjit.hpp>
#include <cuda_runtime_api.h>

#include <iostream>
#include <vector>

namespace {

const char *const source = R"(
extern __constant__ float terms[];
__global__ void polynomial(float *y) {
    float x = threadIdx.x, sum = 0;
    for (int i = 0; i < CJ_LEN(terms); i++) sum = sum * x + terms[i];
    y[threadIdx.x] = sum;
})";

constexpr int points = 32;

void check(cudaError_t result) {
    if (result != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(result));
}

bool matches(const float *device_y, const std::vector<float> &terms, cudaStream_t stream) {
    std::vector<float> y(points);
    check(cudaMemcpyAsync(y.data(), device_y, sizeof(float) * points, cudaMemcpyDeviceToHost,
                          stream));
    check(cudaStreamSynchronize(stream));
    for (size_t x = 0; x < y.size(); x++) {
        float sum = 0;
        for (const float term : terms)
            sum = sum * static_cast<float>(x) + term;
        if (y[x] != sum)
            return false;
    }
    return true;
}

bool run() {
    void *memory = nullptr;
    cudaStream_t own = nullptr;
    check(cudaMalloc(&memory, sizeof(float) * points));
    check(cudaStreamCreate(&own));
    auto *const y = static_cast<float *>(memory);

    const constjit::engine engine;
    const constjit::kernel polynomial = constjit::program(engine, source).kernel("polynomial");
    std::vector<float> terms;
    bool right = true;
    for (cudaStream_t stream : {own, cudaStreamLegacy, cudaStreamPerThread}) {
        terms.push_back(static_cast<float>(terms.size() + 2));
        polynomial.launch({1, points, stream}, {constjit::range("terms", terms)}, y);
        right = matches(y, terms, stream) && right;
    }
    check(cudaStreamDestroy(own));
    check(cudaFree(y));
    return right;
}

} // namespace

int main() {
    try {
        const bool right = run();
        std::cout << (right ? "On three streams, all values match the CPU.\n"
                            : "Some values are WRONG.\n");
        return right ? 0 : 1;
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
