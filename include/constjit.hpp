// constjit for C++17: handles that own, failures that throw, and types that come from the
// arguments. constjit.h says what each call does. Every handle has get(), for the C calls that are
// not here.
#ifndef CONSTJIT_HPP
#define CONSTJIT_HPP

#include <constjit.h>

#include <cstring>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace constjit {

class error : public std::runtime_error {
  public:
    // Takes this thread's last failure.
    explicit error(cj_status status)
        : std::runtime_error(cj_last_error()), status_(status), cuda_error_(cj_last_cuda_error()),
          compile_log_(std::make_shared<const std::string>(cj_last_compile_log())) {
    }

    [[nodiscard]] cj_status status() const noexcept {
        return status_;
    }
    [[nodiscard]] int cuda_error() const noexcept {
        return cuda_error_;
    }
    [[nodiscard]] const std::string &compile_log() const noexcept {
        return *compile_log_;
    }

  private:
    cj_status status_;
    int cuda_error_;
    std::shared_ptr<const std::string> compile_log_; // so that a copy cannot throw
};

inline void check(cj_status status) {
    if (status != CJ_OK)
        throw error(status);
}

namespace detail {

template <class T> constexpr cj_kind kind_of() {
    if constexpr (std::is_array_v<T>) {
        using inner = std::remove_extent_t<T>;
        if constexpr (std::is_arithmetic_v<inner>)
            return std::is_floating_point_v<inner> ? CJ_KIND_FLOAT_ROW : CJ_KIND_INTEGER_ROW;
        return CJ_KIND_STRUCT;
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        return CJ_KIND_POINTER;
    } else if constexpr (std::is_floating_point_v<T>) {
        return CJ_KIND_FLOAT;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return std::is_unsigned_v<T> ? CJ_KIND_UNSIGNED : CJ_KIND_SIGNED;
    } else {
        return CJ_KIND_STRUCT;
    }
}

template <class T> struct type_of {
    static_assert(std::is_trivially_copyable_v<T>, "the GPU takes only trivially copyable types");
    static constexpr uint32_t size = sizeof(T); // NOLINT(bugprone-sizeof-expression)
    static constexpr cj_kind kind = kind_of<std::remove_cv_t<T>>();
};

template <class T> constexpr uint64_t pointee_of() {
    using pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_pointer_v<T> && std::is_arithmetic_v<pointee>)
        return CJ_POINTEE(kind_of<pointee>(), sizeof(pointee));
    return 0;
}

// A pointer would also convert from a derived type, whose elements lie further apart.
template <class T, class Range> const T *elements_of(const Range &values) {
    static_assert(
        std::is_same_v<std::remove_cv_t<std::remove_pointer_t<decltype(std::data(values))>>, T>,
        "the range's elements are of another type");
    return std::data(values);
}

template <class T>
using if_has_xyz =
    std::enable_if_t<std::is_integral_v<decltype(T::x)> && std::is_integral_v<decltype(T::y)> &&
                     std::is_integral_v<decltype(T::z)>>;

// A string converts to a path too, and must go on meaning source text.
template <class T> using if_path = std::enable_if_t<std::is_same_v<T, std::filesystem::path>>;

template <class T> T described() {
    T desc{};
    desc.struct_size = sizeof desc;
    return desc;
}

template <class T, void (*destroy)(T *)> struct deleter {
    void operator()(T *handle) const noexcept {
        destroy(handle);
    }
};
template <class T, void (*destroy)(T *)> using owner = std::unique_ptr<T, deleter<T, destroy>>;

} // namespace detail

// ---- Bindings. Each points to what it is given, so make it in the call that takes it. ----

template <class T>
cj_binding array(const char *name, const T *data, size_t count, cj_home home = CJ_HOME_AUTO) {
    cj_binding binding{};
    binding.name = name;
    binding.data = data;
    binding.count = count;
    binding.element_size = detail::type_of<T>::size;
    binding.kind = detail::type_of<T>::kind;
    binding.home = home;
    return binding;
}

// Any contiguous range in host memory: a vector, an array, a span or a string.
template <class Range>
cj_binding range(const char *name, const Range &values, cj_home home = CJ_HOME_AUTO) {
    return array(name, std::data(values), std::size(values), home);
}

template <class T> cj_binding value(const char *name, const T &one, cj_home home = CJ_HOME_AUTO) {
    return array(name, std::addressof(one), 1, home);
}

// Row r is from offsets[r] up to offsets[r + 1].
template <class Range, class Offsets>
cj_binding ragged(const char *name, const Range &values, const Offsets &offsets,
                  cj_home home = CJ_HOME_AUTO) {
    static_assert(std::is_integral_v<std::remove_pointer_t<decltype(std::data(offsets))>>);
    const size_t count = std::size(offsets);
    if (count > 0 && static_cast<size_t>(std::data(offsets)[count - 1]) > std::size(values))
        throw std::out_of_range(std::string("the offsets of \"") + name + "\" go past its values");
    cj_binding binding = array(name, std::data(values), count > 0 ? count - 1 : 0, home);
    binding.form = CJ_FORM_OFFSETS;
    binding.extents = std::data(offsets);
    binding.extent_size = sizeof *std::data(offsets);
    return binding;
}

template <class T> cj_binding scalar(const char *name, const T &number) {
    cj_binding binding = value(name, number);
    binding.form = CJ_FORM_SCALAR;
    return binding;
}

// For an array or a ragged table whose elements are in device memory.
inline cj_binding on_device(cj_binding binding) {
    binding.memory = CJ_MEMORY_DEVICE;
    return binding;
}

// A braced list of bindings, or a vector of them, for one call.
class bindings {
  public:
    bindings() = default;
    bindings(std::initializer_list<cj_binding> list) : bindings(list.begin(), list.size()) {
    }
    bindings(const std::vector<cj_binding> &list) : bindings(list.data(), list.size()) {
    }
    bindings(const cj_binding *data, size_t count) : data_(data), count_(count) {
    }

    [[nodiscard]] const cj_binding *data() const noexcept {
        return data_;
    }
    [[nodiscard]] size_t size() const noexcept {
        return count_;
    }

  private:
    const cj_binding *data_ = nullptr;
    size_t count_ = 0;
};

class values {
  public:
    explicit values(bindings list) {
        cj_values *made = nullptr;
        check(cj_values_create(&made, list.data(), list.size()));
        handle_.reset(made);
    }
    [[nodiscard]] cj_values *get() const noexcept {
        return handle_.get();
    }

  private:
    detail::owner<cj_values, cj_values_destroy> handle_;
};

// ---- Engines and device memory ----

// Copies share one engine.
class engine {
  public:
    // `struct_size` is filled in.
    explicit engine(cj_engine_desc desc = {}) {
        cj_engine *made = nullptr;
        desc.struct_size = sizeof desc;
        check(cj_engine_create(&made, &desc));
        handle_.reset(made, cj_engine_destroy);
    }
    [[nodiscard]] cj_engine *get() const noexcept {
        return handle_.get();
    }

    void sync(cj_stream stream = nullptr) const {
        check(cj_sync(get(), stream));
    }
    void wait() const {
        check(cj_engine_wait(get()));
    }
    void freeze(bool frozen = true) const {
        check(cj_engine_freeze(get(), frozen ? 1 : 0));
    }
    [[nodiscard]] cj_counters counters() const {
        auto now = detail::described<cj_counters>();
        check(cj_engine_get_counters(get(), &now));
        return now;
    }

  private:
    std::shared_ptr<cj_engine> handle_;
};

// Elements in device memory. It keeps its engine alive, and as an argument it is its pointer.
template <class T> class buffer {
  public:
    buffer(const engine &owner, size_t count) : count_(count), memory_(nullptr, release{owner}) {
        void *memory = nullptr;
        if (count > SIZE_MAX / sizeof(T))
            throw std::bad_array_new_length();
        check(cj_alloc(owner.get(), count * sizeof(T), &memory));
        memory_.reset(static_cast<T *>(memory));
    }
    [[nodiscard]] T *get() const noexcept {
        return memory_.get();
    }
    [[nodiscard]] size_t size() const noexcept {
        return memory_ ? count_ : 0;
    }

    // Both wait for the stream.
    template <class Range> void upload(const Range &from, cj_stream stream = nullptr) const {
        const T *const data = detail::elements_of<T>(from);
        if (std::size(from) > size())
            throw std::length_error("the range is longer than the buffer");
        check(cj_upload(owner(), get(), data, std::size(from) * sizeof(T), stream));
    }
    [[nodiscard]] std::vector<T> download(cj_stream stream = nullptr) const {
        std::vector<T> result(size());
        check(cj_download(owner(), result.data(), get(), size() * sizeof(T), stream));
        return result;
    }

  private:
    class release {
      public:
        explicit release(engine owner) : owner_(std::move(owner)) {
        }
        [[nodiscard]] cj_engine *owner() const noexcept {
            return owner_.get();
        }
        void operator()(T *memory) const noexcept {
            (void)cj_free(owner(), memory);
        }

      private:
        engine owner_;
    };
    [[nodiscard]] cj_engine *owner() const noexcept {
        return memory_.get_deleter().owner();
    }

    size_t count_;
    std::unique_ptr<T, release> memory_;
};

// ---- Programs and kernels ----

struct dim : cj_dim {
    // Any integers. A negative one comes out too large for any GPU.
    template <class X, class Y = int, class Z = int,
              class = std::enable_if_t<std::is_integral_v<X>>>
    dim(X across, Y down = 1, Z deep = 1)
        : cj_dim{static_cast<size_t>(across), static_cast<size_t>(down),
                 static_cast<size_t>(deep)} {
    }
    // CUDA's dim3, or any struct like it.
    template <class T, class = detail::if_has_xyz<T>>
    dim(const T &other) : dim(other.x, other.y, other.z) {
    }
};

// All of a launch but its constants and arguments.
struct config {
    dim grid, block;
    cj_stream stream = nullptr;
    size_t shared_bytes = 0;
    const constjit::values *values = nullptr;
    bool cooperative = false;
    dim cluster = {0, 0, 0};
};

namespace detail {

template <class T> const T &by_value(const T &arg) {
    static_assert(!std::is_array_v<T>, "a kernel takes a pointer to device memory, not an array");
    return arg;
}
template <class T> T *by_value(const buffer<T> &arg) {
    return arg.get();
}

inline cj_launch_desc describe_launch(const config &how, bindings consts) {
    auto desc = described<cj_launch_desc>();
    desc.grid = static_cast<const cj_dim &>(how.grid);
    desc.block = static_cast<const cj_dim &>(how.block);
    desc.shared_bytes = how.shared_bytes;
    desc.stream = how.stream;
    desc.consts = consts.data();
    desc.const_count = consts.size();
    desc.values = how.values != nullptr ? how.values->get() : nullptr;
    desc.cluster = static_cast<const cj_dim &>(how.cluster);
    desc.cooperative = how.cooperative ? 1 : 0;
    return desc;
}

// Calls `use` with the launch's description, whose arguments last only as long as that call.
template <class Use, class... Args>
void with_launch(Use use, const config &how, bindings consts, const Args &...args) {
    const cj_arg list[sizeof...(Args) + 1] = {
        {std::addressof(args), type_of<Args>::size, type_of<Args>::kind, pointee_of<Args>()}...};
    cj_launch_desc desc = describe_launch(how, consts);
    desc.args = list;
    desc.arg_count = sizeof...(Args);
    use(desc);
}

} // namespace detail

// Launches that kernel::launch() runs as one. All need the same stream, block and shared bytes.
class batch {
  public:
    // Copies the arguments, and the bindings with their host data. For a table that many items
    // read, store it or use `values`, which are shared and not copied.
    template <class... Args> void add(const config &how, bindings consts, const Args &...args) {
        if (how.values != nullptr)
            sets_.push_back(values_owner(cj_values_retain(how.values->get())));
        detail::with_launch([this](const cj_launch_desc &desc) { keep_launch(desc); }, how, consts,
                            detail::by_value(args)...);
    }
    void clear() noexcept {
        items_.clear();
        copies_.clear();
        sets_.clear();
    }

    [[nodiscard]] const cj_launch_desc *data() const noexcept {
        return items_.data();
    }
    [[nodiscard]] size_t size() const noexcept {
        return items_.size();
    }

  private:
    using values_owner = detail::owner<cj_values, cj_values_destroy>;

    // Null stays null, so that the launch can refuse it.
    template <class T> T *keep(const T *from, size_t count, size_t element_size) {
        if (from == nullptr)
            return nullptr;
        if (element_size > 0 && count > SIZE_MAX / element_size)
            throw std::bad_array_new_length();
        copies_.push_back(std::make_unique<char[]>(count * element_size));
        return static_cast<T *>(std::memcpy(copies_.back().get(), from, count * element_size));
    }

    // 0 where there is none, or it is negative: the launch refuses such a binding.
    static size_t extent(const cj_binding &binding, size_t index) {
        int64_t found = 0;
        if (binding.extents != nullptr && binding.extent_size == sizeof(int32_t))
            found = static_cast<const int32_t *>(binding.extents)[index];
        else if (binding.extents != nullptr && binding.extent_size == sizeof(int64_t))
            found = static_cast<const int64_t *>(binding.extents)[index];
        return found > 0 ? static_cast<size_t>(found) : 0;
    }

    const void *keep_rows(const cj_binding &binding) {
        const void **const rows =
            keep(static_cast<const void *const *>(binding.data), binding.count, sizeof(void *));
        for (size_t row = 0; rows != nullptr && row < binding.count; row++)
            rows[row] = keep(rows[row], extent(binding, row), binding.element_size);
        return rows;
    }

    void keep_data(cj_binding &binding) {
        const bool flat = binding.form == CJ_FORM_OFFSETS;
        if (binding.name != nullptr)
            binding.name = keep(binding.name, std::strlen(binding.name) + 1, 1);
        binding.extents =
            keep(binding.extents, binding.count + (flat ? 1 : 0), binding.extent_size);
        if (binding.memory != CJ_MEMORY_HOST)
            return;
        if (binding.form == CJ_FORM_ROWS)
            binding.data = keep_rows(binding);
        else
            binding.data = keep(binding.data, flat ? extent(binding, binding.count) : binding.count,
                                binding.element_size);
    }

    void keep_launch(cj_launch_desc desc) {
        cj_arg *const args = keep(desc.args, desc.arg_count, sizeof(cj_arg));
        for (size_t i = 0; i < desc.arg_count; i++)
            args[i].data = keep(args[i].data, 1, args[i].size);
        cj_binding *const consts = keep(desc.consts, desc.const_count, sizeof(cj_binding));
        for (size_t i = 0; consts != nullptr && i < desc.const_count; i++)
            keep_data(consts[i]);
        desc.args = args;
        desc.consts = consts;
        items_.push_back(desc);
    }

    std::vector<cj_launch_desc> items_;
    std::vector<std::unique_ptr<char[]>> copies_;
    std::vector<values_owner> sets_;
};

// A captured launch, from kernel::capture(). It keeps its program alive.
class node {
  public:
    node(std::shared_ptr<cj_program> program, cj_node *handle)
        : program_(std::move(program)), handle_(handle) {
    }
    [[nodiscard]] cj_node *get() const noexcept {
        return handle_.get();
    }

    // `exec` is a cudaGraphExec_t or a CUgraphExec. The stream is not read.
    template <class... Args>
    void update(CUgraphExec_st *exec, const config &how, bindings consts,
                const Args &...args) const {
        detail::with_launch(
            [&](const cj_launch_desc &desc) { check(cj_node_update(get(), exec, &desc)); }, how,
            consts, detail::by_value(args)...);
    }

  private:
    std::shared_ptr<cj_program> program_;
    detail::owner<cj_node, cj_node_destroy> handle_;
};

// What a kernel runs. It outlasts the program.
using choice = detail::owner<cj_choice, cj_choice_destroy>;

// It keeps its program alive.
class kernel {
  public:
    kernel(std::shared_ptr<cj_program> program, const char *name) : program_(std::move(program)) {
        check(cj_program_kernel(program_.get(), name, &handle_));
    }
    [[nodiscard]] cj_kernel *get() const noexcept {
        return handle_;
    }

    // fir.launch({blocks, 256, stream}, {range("taps", taps)}, out, in, n);
    template <class... Args>
    void launch(const config &how, bindings consts, const Args &...args) const {
        detail::with_launch(
            [this](const cj_launch_desc &desc) { check(cj_launch(handle_, &desc)); }, how, consts,
            detail::by_value(args)...);
    }
    void launch(const batch &items) const {
        check(cj_launch_batch(handle_, items.data(), items.size()));
    }

    // A launch on a stream that is being captured, which can be updated later.
    template <class... Args>
    [[nodiscard]] node capture(const config &how, bindings consts, const Args &...args) const {
        cj_node *made = nullptr;
        detail::with_launch(
            [&](cj_launch_desc desc) {
                desc.node = &made;
                check(cj_launch(handle_, &desc));
            },
            how, consts, detail::by_value(args)...);
        return {program_, made};
    }

    void warm(bindings consts, cj_stream stream = nullptr, bool background = false) const {
        auto desc = detail::described<cj_warm_desc>();
        desc.consts = consts.data();
        desc.const_count = consts.size();
        desc.stream = stream;
        desc.background = background ? 1 : 0;
        check(cj_warm(handle_, &desc));
    }

    // The grid is not read, and a block of 0 asks for the best one.
    [[nodiscard]] cj_occupancy occupancy(bindings consts, const config &how = {0, 0}) const {
        const cj_launch_desc desc = detail::describe_launch(how, consts);
        auto found = detail::described<cj_occupancy>();
        check(cj_kernel_occupancy(handle_, &desc, &found));
        return found;
    }

    // The variant that such a launch would run now, and why. The grid and block are not read.
    [[nodiscard]] constjit::choice choice(bindings consts = {}, const config &how = {0, 0}) const {
        const cj_launch_desc desc = detail::describe_launch(how, consts);
        cj_choice *made = nullptr;
        check(cj_kernel_choice(handle_, &desc, &made));
        return constjit::choice(made);
    }

  private:
    std::shared_ptr<cj_program> program_;
    cj_kernel *handle_ = nullptr;
};

// A constant or a __device__ variable whose elements are T. It keeps its program alive.
template <class T> class symbol {
  public:
    symbol(std::shared_ptr<cj_program> program, std::string name)
        : program_(std::move(program)), name_(std::move(name)) {
        const cj_symbol_info found = info();
        const bool typed = *found.type != '\0';
        if (typed && (found.element_bytes != sizeof(T) ||
                      (found.kind == CJ_KIND_FLOAT) != std::is_floating_point_v<T>))
            throw std::invalid_argument("the elements of \"" + name_ + "\" are " + found.type +
                                        " in the kernel");
    }

    // For an unsized constant, that of its stored value.
    [[nodiscard]] size_t size() const {
        return info().bytes / sizeof(T);
    }

    template <class Range> void upload(const Range &from) const {
        const cj_binding binding =
            array(name_.c_str(), detail::elements_of<T>(from), std::size(from));
        check(cj_program_set(program_.get(), &binding, 1));
    }
    [[nodiscard]] std::vector<T> download() const {
        std::vector<T> result(size());
        check(cj_program_get(program_.get(), name_.c_str(), result.data(),
                             result.size() * sizeof(T)));
        return result;
    }
    void fill(const T &element) const {
        const cj_binding binding = value(name_.c_str(), element);
        check(cj_program_fill(program_.get(), &binding));
    }

  private:
    [[nodiscard]] cj_symbol_info info() const {
        cj_symbol_info found{};
        check(cj_program_symbol(program_.get(), name_.c_str(), &found));
        return found;
    }

    std::shared_ptr<cj_program> program_;
    std::string name_;
};

// After a checked read out of bounds, the next sync() or download() throws CJ_ERROR_RANGE.
enum class reads { unchecked, checked };

// Copies share one program.
class program {
  public:
    // `struct_size` is filled in.
    program(const engine &owner, cj_program_desc desc) {
        cj_program *made = nullptr;
        desc.struct_size = sizeof desc;
        check(cj_program_create(&made, owner.get(), &desc));
        handle_.reset(made, cj_program_destroy);
    }
    program(const engine &owner, const std::string &source, cj_sizing sizing = CJ_SIZING_EXACT,
            reads checking = reads::unchecked)
        : program(owner, describe(source, sizing, checking)) {
    }
    // From a file. These take only a std::filesystem::path.
    template <class Path, class = detail::if_path<Path>>
    program(const engine &owner, const Path &path, cj_compiler compiler = CJ_COMPILER_NVRTC,
            cj_sizing sizing = CJ_SIZING_EXACT, reads checking = reads::unchecked)
        : program(owner, describe_file(path.c_str(), compiler, sizing, checking)) {
    }
    template <class Path, class = detail::if_path<Path>>
    program(const engine &owner, const Path &path, cj_sizing sizing,
            reads checking = reads::unchecked)
        : program(owner, path, CJ_COMPILER_NVRTC, sizing, checking) {
    }
    [[nodiscard]] cj_program *get() const noexcept {
        return handle_.get();
    }

    // A null name asks for the only one.
    [[nodiscard]] constjit::kernel kernel(const char *name = nullptr) const {
        return {handle_, name};
    }
    template <class T> [[nodiscard]] constjit::symbol<T> symbol(std::string name) const {
        return {handle_, std::move(name)};
    }
    void set(bindings list) const {
        check(cj_program_set(get(), list.data(), list.size()));
    }

  private:
    static cj_program_desc describe(const std::string &source, cj_sizing sizing, reads checking) {
        cj_program_desc desc{};
        desc.source = source.c_str();
        desc.source_bytes = source.size();
        desc.sizing = sizing;
        desc.checked = checking == reads::checked ? 1 : 0;
        return desc;
    }
    static cj_program_desc describe_file(const char *path, cj_compiler compiler, cj_sizing sizing,
                                         reads checking) {
        cj_program_desc desc{};
        desc.path = path;
        desc.compiler = compiler;
        desc.sizing = sizing;
        desc.checked = checking == reads::checked ? 1 : 0;
        return desc;
    }

    std::shared_ptr<cj_program> handle_;
};

} // namespace constjit

#endif
