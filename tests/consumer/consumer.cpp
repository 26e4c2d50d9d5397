// The same application in C++.
#include <constjit.hpp>

#include <iostream>

int main() {
    try {
        cj_engine_desc desc{};
        desc.arch = "sm_90";
        const constjit::engine engine(desc);
        const constjit::program program(
            engine, "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[0]; }");
        program.kernel("k").warm({constjit::value("w", 1)});
        return engine.counters().compiles == 1 ? 0 : 1;
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
