// Captures two launches of one kernel, each with a table of its own, and replays them. Halfway, the
// second gets a new table, with no new capture.
#include <constjit.hpp>
#include <cuda_runtime_api.h>

#include <iostream>
#include <vector>

namespace {

const char *const source = R"(
extern __constant__ int next[];
__global__ void advance(int *state) { state[threadIdx.x] = next[state[threadIdx.x]]; })";

constexpr int states = 64;
constexpr int replays = 10;

void check(cudaError_t result) {
    if (result != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(result));
}

std::vector<int> make_table(int factor, int step) {
    std::vector<int> table(states);
    for (size_t i = 0; i < table.size(); i++)
        table[i] = (factor * static_cast<int>(i) + step) % states;
    return table;
}

bool run() {
    const constjit::engine engine;
    const constjit::kernel advance = constjit::program(engine, source).kernel();
    const constjit::buffer<int> state(engine, states);
    std::vector<int> expected = make_table(1, 0);
    state.upload(expected);

    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    // Each table is gone before the capture ends. The graph has its own copy.
    advance.launch({1, states, stream}, {constjit::range("next", make_table(5, 1))}, state);
    const constjit::node second =
        advance.capture({1, states, stream}, {constjit::range("next", make_table(3, 7))}, state);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));

    int step = 7;
    for (int i = 0; i < replays; i++) {
        if (i == replays / 2) {
            // The replays that are queued keep the old table.
            step = 12;
            second.update(runnable, {1, states}, {constjit::range("next", make_table(3, step))},
                          state);
        }
        check(cudaGraphLaunch(runnable, stream));
        for (int &value : expected)
            value = (3 * (5 * value + 1) + step) % states;
    }
    const bool right = state.download(stream) == expected;
    check(cudaGraphExecDestroy(runnable));
    check(cudaGraphDestroy(graph));
    check(cudaStreamDestroy(stream));
    return right;
}

} // namespace

int main() {
    try {
        const bool right = run();
        std::cout << (right ? "After ten replays and an update, all states match the CPU.\n"
                            : "Some states are WRONG.\n");
        return right ? 0 : 1;
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
