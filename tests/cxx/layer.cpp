// The C++ layer, on the test driver.
#include <constjit.hpp>
#include <constjit_embed.h>

#include <array>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <optional>

extern "C" {
#include "../fakecuda/fakecuda.h"
#include "../support/raw_driver.h"
#include "../support/runner.h"
}

namespace cj = constjit;

#define BINARY_PATH RELEASED_PATH "/cache-1/9cc35e236298a45cdcf228bd4faf1e35.cj"
CJ_EMBED(text, RELEASED_PATH "/tables.cu");
CJ_EMBED(binary, BINARY_PATH);

namespace {

fake_state *fake;

void setup() {
    setenv("CONSTJIT_LIBCUDA", TEST_DRIVER_PATH, 1);
    void *const address = dlsym(dlopen(TEST_DRIVER_PATH, RTLD_NOW), "fake_driver_state");
    ck_assert_ptr_nonnull(address);
    fake = reinterpret_cast<fake_state *(*)()>(address)();
}

void teardown() {
    ck_assert(fake->modules == 0 && fake->buffers == 0 && fake->context_references == 0);
}

template <class Error, class Work> std::optional<Error> failure_of(Work work) {
    try {
        work();
    } catch (const Error &failure) {
        return failure;
    }
    return std::nullopt;
}

template <class Work> bool fails_with(cj_status status, const char *part, Work work) {
    const auto failure = failure_of<cj::error>(work);
    return failure && failure->status() == status && std::strstr(failure->what(), part) != nullptr;
}

template <class T> bool param_is(size_t index, const T &expected) {
    const fake_bytes &param = fake->launches[fake->launch_count - 1].params[index];
    return param.size == sizeof expected && std::memcmp(param.data, &expected, param.size) == 0;
}

template <class T> bool holds(const void *data, const T &expected) {
    return std::memcmp(data, &expected, sizeof expected) == 0;
}

bool is_checked(const cj::kernel &k, cj::bindings consts) {
    cj_report *report = nullptr;
    cj::check(cj_explain(k.get(), consts.data(), consts.size(), &report));
    const bool checked = report->constants[0].checked != 0;
    cj_report_destroy(report);
    return checked;
}

const char *const pick =
    "extern __constant__ int w[]; __global__ void k(int *o, int i) { *o = w[i]; }";

bool is_embedded(const char *path, const char *bytes, size_t size) {
    std::ifstream file(path, std::ios::binary);
    const std::string expected(std::istreambuf_iterator<char>(file), {});
    return size > 0 && expected == std::string_view(bytes, size) && bytes[size] == '\0' &&
           reinterpret_cast<uintptr_t>(bytes) % 16 == 0;
}

// CUDA's own headers for these are not in every installation.
template <class T> struct triple { T x, y = 1, z = 1; };
using dim3 = triple<unsigned>;

struct pair {
    int first, second;
};

} // namespace

START_TEST(arguments_and_ranges_arrive_with_their_types) {
    const cj::engine engine;
    const cj::kernel k = cj::program(engine, "struct P { int a, b; }; extern __constant__ short "
                                             "a[], b[][2], c[]; extern __constant__ char d[];\n"
                                             "__global__ void k(int *o, float x, P p, bool on) { "
                                             "*o = a[0] + b[0][0] + *CJ_ROW(c, 1) + d[0]; }")
                             .kernel();
    const cj::buffer<int> out(engine, 1);
    const std::vector<short> a = {1, 2, 3};
    const short b[][2] = {{4, 5}};
    k.launch({1, 1},
             {cj::range("a", a), cj::range("b", b), cj::ragged("c", a, std::array{0, 1, 2}),
              cj::range("d", std::string_view("hi"))},
             out, 1.5F, pair{6, 7}, true);
    engine.sync();
    ck_assert(param_is(0, out.get()) && param_is(1, 1.5F) && param_is(2, pair{6, 7}) &&
              param_is(3, true));
    ck_assert(param_is(4, std::array<short, 3>{1, 2, 3}) && param_is(5, b));
    ck_assert(param_is(6, std::array{0x20001, 0, 1, 2}) && param_is(7, std::array{'h', 'i'}));
}
END_TEST

START_TEST(failures_throw) {
    const cj::engine engine;
    const cj::kernel k =
        cj::program(engine,
                    "extern __constant__ float w[]; __global__ void k(float *o) { *o = w[0]; }")
            .kernel("k");
    ck_assert(fails_with(CJ_ERROR_MISMATCH, "passed double", [&] {
        k.launch({1, 1}, {cj::value("w", 1.0)}, nullptr);
    }));
    ck_assert(fails_with(CJ_ERROR_MISMATCH, "argument 1", [&] {
        k.launch({1, 1}, {cj::value("w", 1.0F)}, 1L);
    }));
    ck_assert(fails_with(CJ_ERROR_LIMIT, ".grid", [&] { k.launch({-1, 1}, {}, nullptr); }));
    ck_assert(failure_of<std::out_of_range>([] {
                  (void)cj::ragged("w", std::array{1}, std::array{0, 2});
              }).has_value());
    ck_assert(failure_of<std::length_error>([&] {
                  cj::buffer<int>(engine, 1).upload(std::array{1, 2});
              }).has_value());
    const auto failure = failure_of<cj::error>([&] { (void)cj::program(engine, "oops").kernel(); });
    ck_assert(failure && failure->compile_log().find("oops") != std::string::npos);
    engine.sync();
    ck_assert_uint_eq(fake->launch_count, 0);
}
END_TEST

START_TEST(a_symbol_uploads_downloads_and_fills) {
    const cj::program program(cj::engine(),
                              "extern __constant__ int w[]; __device__ double d[2] = {1, 2};");
    const auto w = program.symbol<int>("w");
    w.upload(std::array{1, 2, 3});
    ck_assert(w.size() == 3 && w.download() == (std::vector{1, 2, 3}));
    w.fill(9);
    ck_assert(w.download() == (std::vector{9, 9, 9}));
    ck_assert(program.symbol<double>("d").download() == (std::vector{1.0, 2.0}));
    ck_assert(
        failure_of<std::invalid_argument>([&] { (void)program.symbol<float>("w"); }).has_value());
}
END_TEST

START_TEST(handles_keep_what_they_need_alive) {
    std::optional<cj::engine> engine(std::in_place);
    cj::buffer<int> first(*engine, 2);
    const cj::kernel k =
        cj::program(*engine, "__constant__ int g; __global__ void k(int *o) { *o = g; }").kernel();
    engine.reset();
    const cj::buffer<int> moved = std::move(first);
    const cj::values set({cj::value("g", 8)});
    moved.upload(std::array{4, 5});
    k.warm({});
    k.launch({1, 1, nullptr, 0, &set}, {}, moved);
    ck_assert(moved.download() == (std::vector{4, 5}) && param_is(1, 8));
}
END_TEST

START_TEST(a_pointer_to_another_number_draws_a_warning) {
    std::string logged;
    cj_engine_desc desc{};
    desc.log_user = &logged;
    desc.log = [](void *user, cj_log_level level, const char *message) {
        *static_cast<std::string *>(user) += level == CJ_LOG_WARNING ? message : "";
    };
    const cj::engine engine(desc);
    const cj::kernel k = cj::program(engine, "__global__ void k(float *o) {}").kernel();
    struct opaque;
    k.launch({1, 1}, {}, cj::buffer<float>(engine, 1));
    k.launch({1, 1}, {}, cj::buffer<char>(engine, 1));
    k.launch({1, 1}, {}, static_cast<void *>(nullptr));
    k.launch({1, 1}, {}, static_cast<opaque *>(nullptr));
    ck_assert_str_eq(logged.c_str(), "");
    k.launch({1, 1}, {}, cj::buffer<double>(engine, 1));
    ck_assert(logged.find("float * in the kernel, but the launch passed double *") !=
              std::string::npos);
}
END_TEST

START_TEST(a_choice_says_what_runs_and_outlasts_its_program) {
    cj::choice baked;
    {
        const cj::kernel k =
            cj::program(cj::engine(), "__constant__ int g; __global__ void k(int *o) { *o = g; }")
                .kernel();
        ck_assert(fails_with(CJ_ERROR_NOT_READY, "", [&] { (void)k.choice({cj::value("g", 8)}); }));
        const cj::values set({cj::value("g", 8)});
        const cj::config how = {1, 1, nullptr, 0, &set};
        k.launch(how, {}, nullptr);
        const cj::choice plain = k.choice({}, how);
        ck_assert(plain->baked == 0 && plain->constant_count == 1);
        k.launch({1, 1}, {cj::value("g", 8, CJ_HOME_CODE)}, nullptr);
        baked = k.choice({cj::value("g", 8, CJ_HOME_CODE)});
    }
    ck_assert(baked->baked == 1 && baked->constant_count == 1);
    ck_assert_str_eq(baked->constants[0].name, "g");
    ck_assert(baked->constants[0].home == CJ_HOME_CODE &&
              baked->constants[0].baked_bytes == sizeof(int));
}
END_TEST

START_TEST(a_batch_copies_what_it_is_given) {
    std::string name = "w";
    std::array values = {1, 2, 3};
    std::array offsets = {0, 1, 3};
    std::array<int64_t, 2> lengths = {2, 1};
    std::array<const int *, 2> rows = {&values[1], values.data()};
    cj_binding by_rows = cj::array("r", values.data(), rows.size());
    by_rows.form = CJ_FORM_ROWS;
    by_rows.data = rows.data();
    by_rows.extents = lengths.data();
    by_rows.extent_size = sizeof lengths[0];
    pair argument = {6, 7};
    cj::batch first;
    first.add({2, 3},
              {cj::range(name.c_str(), values), cj::ragged("f", values, offsets), by_rows,
               cj::on_device(cj::range("d", values))},
              argument);
    name[0] = 'x';
    values = offsets = {};
    lengths = {};
    rows = {};
    argument = {};

    cj::batch moved = std::move(first);
    const cj_launch_desc &item = *moved.data();
    ck_assert(moved.size() == 1 && item.grid.x == 2 && item.block.x == 3);
    ck_assert(item.arg_count == 1 && holds(item.args[0].data, pair{6, 7}));
    ck_assert_str_eq(item.consts[0].name, "w");
    ck_assert(holds(item.consts[0].data, std::array{1, 2, 3}));
    ck_assert(holds(item.consts[1].data, std::array{1, 2, 3}) &&
              holds(item.consts[1].extents, std::array{0, 1, 3}));
    const auto *const kept = static_cast<const int *const *>(item.consts[2].data);
    ck_assert(holds(kept[0], std::array{2, 3}) && holds(kept[1], 1) &&
              holds(item.consts[2].extents, std::array<int64_t, 2>{2, 1}));
    ck_assert(item.consts[3].data == values.data());
    moved.clear();
    ck_assert_uint_eq(moved.size(), 0);
}
END_TEST

START_TEST(a_batch_is_one_launch_or_none) {
    const cj::engine engine;
    const cj::kernel k = cj::program(engine, pick).kernel();
    const cj::buffer<int> out(engine, 1);
    cj::batch items;
    for (size_t length = 1; length <= 16; length++)
        items.add({length, 1}, {cj::range("w", std::vector<int>(length))}, out, 0);
    {
        const cj::values set({cj::value("w", 8)});
        items.add({1, 1, nullptr, 0, &set}, {}, out, 0);
    }
    k.launch(items);
    engine.sync();
    ck_assert_uint_eq(fake->launch_count, 1);
    items.add({1, 1}, {cj::value("w", 1.0)}, out, 0);
    ck_assert(fails_with(CJ_ERROR_MISMATCH, "17", [&] { k.launch(items); }));
    engine.sync();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(a_node_takes_new_values_and_keeps_its_program_alive) {
    const cj::engine engine;
    const cj::buffer<int> out(engine, 1);
    CUgraph graph = nullptr;
    CUgraphExec runnable = nullptr;
    enter_primary_context();
    CUstream stream = new_stream();
    const auto capture = [&] {
        return cj::program(engine, pick)
            .kernel()
            .capture({1, 1, stream}, {cj::value("w", 4)}, out, 0);
    };
    ck_assert(fails_with(CJ_ERROR_INVALID, "captur", capture));
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    const cj::node node = capture();
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);

    node.update(runnable, {1, 1}, {cj::range("w", std::array{5, 6})}, out, 1);
    ck_assert(fails_with(CJ_ERROR_MISMATCH, "passed double", [&] {
        node.update(runnable, {1, 1}, {cj::value("w", 1.0)}, out, 0);
    }));
    CU(cuGraphLaunch, runnable, stream);
    engine.sync(stream);
    ck_assert(param_is(0, out.get()) && param_is(1, 1) && param_is(2, std::array{5, 6}));
    CU(cuGraphExecDestroy, runnable);
    CU(cuGraphDestroy, graph);
    CU(cuStreamDestroy, stream);
    CU(cuDevicePrimaryCtxRelease, 0);
}
END_TEST

START_TEST(a_program_is_checked_only_if_it_asks) {
    const cj::engine engine;
    const std::filesystem::path path = RELEASED_PATH "/tables.cu";
    const std::array table = {1, 2};
    for (const cj::reads reads : {cj::reads::unchecked, cj::reads::checked}) {
        const bool expected = reads == cj::reads::checked;
        ck_assert(is_checked(cj::program(engine, pick, CJ_SIZING_ANY, reads).kernel(),
                             {cj::range("w", table)}) == expected);
        ck_assert(is_checked(cj::program(engine, path, CJ_SIZING_ANY, reads).kernel("k"),
                             {cj::range("a", table), cj::range("b", table)}) == expected);
    }
    ck_assert(!is_checked(cj::program(engine, pick).kernel(), {cj::range("w", table)}));
}
END_TEST

START_TEST(a_dim3_is_a_grid_or_a_block) {
    const cj::config how = {dim3{2, 3, 4}, dim3{5}};
    ck_assert(how.grid.x == 2 && how.grid.y == 3 && how.grid.z == 4);
    ck_assert(how.block.x == 5 && how.block.y == 1 && how.block.z == 1);
    static_assert(!std::is_convertible_v<triple<float>, cj::dim> &&
                  !std::is_convertible_v<pair, cj::dim>);
}
END_TEST

START_TEST(a_path_names_a_file_and_a_string_is_source) {
    const cj::engine engine;
    const std::filesystem::path path = RELEASED_PATH "/tables.cu";
    const cj::kernel k = cj::program(engine, path, CJ_SIZING_ANY).kernel("k");
    for (const size_t length : {1U, 2U}) {
        const std::vector<int> table(length);
        k.launch({dim3{1}, dim3{1}}, {cj::range("a", table), cj::range("b", table)}, 0, nullptr);
    }
    ck_assert_uint_eq(engine.counters().compiles, 1);
    const std::filesystem::path missing = "missing.cu";
    ck_assert(failure_of<cj::error>([&] { cj::program(engine, missing); }).has_value());
    ck_assert(!failure_of<cj::error>([&] { cj::program(engine, missing.string()); }).has_value());
}
END_TEST

START_TEST(an_embedded_file_is_whole_aligned_and_ends_with_a_nul) {
    ck_assert(is_embedded(RELEASED_PATH "/tables.cu", text, text_bytes));
    ck_assert(is_embedded(BINARY_PATH, binary, binary_bytes));
}
END_TEST

int main() {
    const test_entry entries[] = {{&arguments_and_ranges_arrive_with_their_types, 1},
                                  {&failures_throw, 1},
                                  {&a_pointer_to_another_number_draws_a_warning, 1},
                                  {&a_symbol_uploads_downloads_and_fills, 1},
                                  {&handles_keep_what_they_need_alive, 1},
                                  {&a_choice_says_what_runs_and_outlasts_its_program, 1},
                                  {&a_batch_copies_what_it_is_given, 1},
                                  {&a_batch_is_one_launch_or_none, 1},
                                  {&a_node_takes_new_values_and_keeps_its_program_alive, 1},
                                  {&a_program_is_checked_only_if_it_asks, 1},
                                  {&a_dim3_is_a_grid_or_a_block, 1},
                                  {&a_path_names_a_file_and_a_string_is_source, 1},
                                  {&an_embedded_file_is_whole_aligned_and_ends_with_a_nul, 1},
                                  {}};
    const test_group group = {"layer", entries};
    return run_groups("cxx", &group, 1, setup, teardown);
}
