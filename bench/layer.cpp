// What the C++ layer adds to a launch with new values for three arrays of 80 bytes. It prints
// its results in the form that foreign.c reads.
#include <constjit.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

namespace cj = constjit;

namespace {

constexpr unsigned steps = 1000;
constexpr size_t rounds = 201;
constexpr double target = 1.03;

std::array<unsigned, 20> a, b, c;

// What the C macros expand to.
void launch_from_c(cj_kernel *kernel, unsigned *out) {
    const auto table = [](const char *name, const unsigned *data) {
        return cj_binding{name,         data,          nullptr, a.size(),       4, CJ_KIND_UNSIGNED,
                          CJ_HOME_AUTO, CJ_FORM_ARRAY, 0,       CJ_MEMORY_HOST, {}};
    };
    const cj_binding tables[] = {table("a", a.data()), table("b", b.data()), table("c", c.data())};
    unsigned *const pointer = out;
    const cj_arg arg = {&pointer, sizeof pointer, CJ_KIND_POINTER, 0};
    const cj_launch_desc desc = {sizeof desc, {1, 1, 1}, {32, 1, 1}, 0,      CJ_STREAM_PER_THREAD,
                                 &arg,        1,         tables,     3,      nullptr,
                                 {},          0,         0,          nullptr};
    cj::check(cj_launch(kernel, &desc));
}

template <class Launch>
double time_round(const cj::engine &engine, const cj::buffer<unsigned> &out, unsigned first,
                  Launch launch) {
    const auto start = std::chrono::steady_clock::now();
    for (unsigned step = 0; step < steps; step++) {
        a[0] = b[0] = c[0] = first + step;
        launch(out.get() + step);
    }
    engine.sync(CJ_STREAM_PER_THREAD);
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    const std::vector<unsigned> results = out.download();
    for (unsigned step = 0; step < steps; step++)
        if (results[step] != 3 * (first + step))
            throw std::runtime_error("a step read the wrong values");
    return took.count() / steps;
}

double median(std::vector<double> samples) {
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
}

void run() {
    cj_engine_desc desc{};
    desc.cache_dir = CJ_CACHE_OFF;
    const cj::engine engine(desc);
    const cj::buffer<unsigned> out(engine, steps);
    const cj::kernel step = cj::program(engine, "extern __constant__ unsigned a[], b[], c[];\n"
                                                "__global__ void step(unsigned *out) { if "
                                                "(threadIdx.x == 0) *out = a[0] + b[0] + c[0]; }")
                                .kernel();
    std::vector<double> plain;
    std::vector<double> layered;
    std::vector<double> ratios;
    for (size_t round = 0; round < rounds; round++) {
        plain.push_back(
            time_round(engine, out, 0, [&](unsigned *slot) { launch_from_c(step.get(), slot); }));
        layered.push_back(time_round(engine, out, 1, [&](unsigned *slot) {
            step.launch({1, 32, CJ_STREAM_PER_THREAD},
                        {cj::range("a", a), cj::range("b", b), cj::range("c", c)}, slot);
        }));
        ratios.push_back(layered.back() / plain.back());
    }
    std::printf("table\tlayer\tBytes\tMicroseconds a step, from C and through constjit.hpp\n"
                "row\t%zu\nfigure\tC\t%g\nfigure\tC++\t%g\nend\n",
                3 * sizeof a, median(plain), median(layered));
    std::printf("at-most\tthe C++ layer / the C call\t%g\t%g\n", median(ratios), target);
}

} // namespace

int main() {
    try {
        run();
        return 0;
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "bench: failed: %s\n", failure.what());
        return 1;
    }
}
