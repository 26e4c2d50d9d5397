// Comes before every program. It defines the kernel macros, and the probes through which the
// library learns names and types from the compiler. After it, the library supplies:
//   CJ_BOUND_AS_(name, bytes, elements, rows) for each length that is compiled in. Names have no
//                 spaces, bytes and elements add up, and rows is -1 unless it is ragged
//   cj_stand_in   a length to use for an unbound constant in constant expressions
//   CJ_MAY_STAND_IN_ whether that may be used, where a kernel macro is expanded
// Every name starts with cj_, to stay clear of the program's own macros.

typedef unsigned long long cj_word;

template <class cj_t> struct cj_unref { typedef cj_t cj_type; };
template <class cj_t> struct cj_unref<cj_t &> { typedef cj_t cj_type; };

// The values are those of cj_kind.
template <class cj_t, bool cj_is_enum = __is_enum(cj_t)> struct cj_kind_of {
    static constexpr cj_word cj_value = cj_is_enum ? 1 : 5;
};
template <class cj_t> struct cj_kind_of<cj_t *, false> { static constexpr cj_word cj_value = 4; };
#define CJ_KIND_(cj_t, cj_kind) \
    template <> struct cj_kind_of<cj_t, false> { static constexpr cj_word cj_value = cj_kind; };
#define CJ_INTEGER_(cj_t) CJ_KIND_(signed cj_t, 1) CJ_KIND_(unsigned cj_t, 2)
// clang-format off
CJ_INTEGER_(char) CJ_INTEGER_(short) CJ_INTEGER_(int) CJ_INTEGER_(long) CJ_INTEGER_(long long)
CJ_KIND_(char, 1) CJ_KIND_(wchar_t, 1) CJ_KIND_(bool, 2) CJ_KIND_(char16_t, 2) CJ_KIND_(char32_t, 2)
CJ_KIND_(float, 3) CJ_KIND_(double, 3)
// clang-format on
#undef CJ_INTEGER_
#undef CJ_KIND_

    // A type as one word: its size, then a byte for its kind.
    template <class cj_t>
    struct cj_code {
    static constexpr cj_word cj_value = sizeof(cj_t) << 8 | cj_kind_of<cj_t>::cj_value;
};
template <class cj_t> struct cj_code<const cj_t> : cj_code<cj_t> {};
template <class cj_t> struct cj_code<volatile cj_t> : cj_code<cj_t> {};
template <class cj_t> struct cj_code<const volatile cj_t> : cj_code<cj_t> {};
template <class cj_t> struct cj_code<cj_t &> : cj_code<cj_t *> {};

template <class cj_t, decltype(sizeof 0) cj_n> struct cj_kind_of<cj_t[cj_n], false> {
    static constexpr cj_word cj_inner = cj_code<cj_t>::cj_value & 0xff;
    static constexpr cj_word cj_value = cj_inner == 3 ? 7 : cj_inner < 3 ? 6 : 5;
};

struct cj_type_name {
    char cj_text[64];
};
template <class cj_t> __device__ constexpr cj_type_name cj_name_of() {
    const char *cj_at = __PRETTY_FUNCTION__;
    while (*cj_at++ != '=') {
    }
    cj_type_name cj_name = {};
    for (int cj_i = 0; cj_i < 63 && cj_at[cj_i + 2]; cj_i++)
        cj_name.cj_text[cj_i] = cj_at[cj_i + 1];
    return cj_name;
}

template <class cj_t> struct cj_is_const { static constexpr cj_word cj_value = 0; };
template <class cj_t> struct cj_is_const<const cj_t> { static constexpr cj_word cj_value = 1; };

// cj_extent is -1 for what is not an array, and 0 for an unsized one.
template <class cj_t> struct cj_shape {
    typedef cj_t cj_element;
    typedef cj_t cj_scalar;
    static constexpr int cj_extent = -1;
};
template <class cj_t> struct cj_shape<cj_t[]> {
    typedef cj_t cj_element;
    typedef typename cj_shape<cj_t>::cj_scalar cj_scalar;
    static constexpr int cj_extent = 0;
};
template <class cj_t, decltype(sizeof 0) cj_n> struct cj_shape<cj_t[cj_n]> : cj_shape<cj_t[]> {
    static constexpr int cj_extent = cj_n;
};

// Where the compiler is not given a size, the launch supplies it here. 0 is an array's length, 1
// its row count, and 2 the byte at which its row offsets start.
template <class cj_t, cj_t &cj_array, int cj_which> __constant__ int cj_launch_size;

// Leaves a trace in the PTX of each array that CJ_LEN is applied to. The language cannot tell a
// __constant__ array from a __device__ one, but the PTX can.
struct cj_trace {
    const volatile void *cj_address;
    cj_word cj_seen_unsized;
    const int *cj_sizes[2];
};
template <class cj_t, cj_t &cj_array>
__device__ cj_trace cj_measured = {
    &cj_array, cj_shape<cj_t>::cj_extent == 0, {&cj_launch_size<cj_t, cj_array, 0>}};

// Likewise for the row macros.
template <class cj_t, cj_t &cj_array>
__device__ cj_trace cj_in_rows = {
    &cj_array, 0, {&cj_launch_size<cj_t, cj_array, 1>, &cj_launch_size<cj_t, cj_array, 2>}};

// These two read a name backwards from its end, as far as an equals sign. Spaces do not count.
__device__ constexpr cj_word cj_hash_of(const char *cj_end) {
    cj_word cj_hash = 0;
    while (*--cj_end != '=')
        cj_hash = *cj_end == ' ' ? cj_hash : (cj_hash ^ *cj_end) * 0x100000001b3;
    return cj_hash;
}
__device__ constexpr bool cj_same_name(const char *cj_text, const char *cj_name) {
    do {
        while (*--cj_text == ' ') {
        }
    } while (*cj_text == *--cj_name && *cj_name != '=');
    return *cj_text == *cj_name;
}

// Each is -1 if it is not known.
struct cj_size {
    int cj_length, cj_rows;
};

// By the hash of the name, as searching a list for each constant would take quadratic time.
template <cj_word cj_hash> struct cj_bound {
    __device__ static constexpr cj_size cj_size_of(const char *, cj_word) {
        return {-1, -1};
    }
};
#define CJ_END_OF_(cj_name) ("=" cj_name + sizeof(cj_name))
#define CJ_BOUND_AS_(cj_name, cj_bytes, cj_elements, cj_rows)                                 \
    template <> struct cj_bound<cj_hash_of(CJ_END_OF_(cj_name))> {                            \
        __device__ static constexpr cj_size cj_size_of(const char *cj_end, cj_word cj_each) { \
            return cj_same_name(cj_end, CJ_END_OF_(cj_name))                                  \
                       ? cj_size{(int)(cj_bytes / cj_each + cj_elements), cj_rows}            \
                       : cj_size{-1, -1};                                                     \
        }                                                                                     \
    };

// The compiler's own spelling of the template argument is the key, so namespaces and hiding work as
// in the rest of the source.
template <class cj_t, cj_t &cj_array> __device__ constexpr const char *cj_spelling() {
    return __PRETTY_FUNCTION__ + sizeof(__PRETTY_FUNCTION__) - 2;
}
template <class cj_t, cj_t &cj_array> __device__ constexpr cj_size cj_bound_size() {
    return cj_bound<cj_hash_of(cj_spelling<cj_t, cj_array>())>::cj_size_of(
        cj_spelling<cj_t, cj_array>(), sizeof(typename cj_shape<cj_t>::cj_element));
}

// Not constexpr, so that an error names it where the source needs a constant expression.
template <class cj_t, cj_t &cj_array, int cj_which>
__device__ __forceinline__ int cj_unbound_length() {
    return cj_launch_size<cj_t, cj_array, cj_which>;
}

template <class cj_t> struct cj_stand_in;
#define CJ_UNKNOWN_(...)                                                        \
    (cj_may && __builtin_is_constant_evaluated() ? cj_stand_in<cj_t>::cj_length \
                                                 : cj_unbound_length<__VA_ARGS__>())

__device__ constexpr bool cj_is_named(const char *cj_text, const char *cj_name) {
    while (*cj_text && *cj_text == *cj_name)
        cj_text++, cj_name++;
    return *cj_text == *cj_name;
}

template <class cj_t, cj_t &cj_array> __device__ constexpr int cj_known_length() {
    (void)&cj_measured<cj_t, cj_array>;
    return cj_shape<cj_t>::cj_extent != 0 ? cj_shape<cj_t>::cj_extent
                                          : cj_bound_size<cj_t, cj_array>().cj_length;
}

template <bool cj_may, class cj_t, cj_t &cj_array> __device__ constexpr int cj_length() {
    static_assert(cj_shape<cj_t>::cj_extent >= 0, "CJ_LEN takes a __constant__ array");
    constexpr int cj_known = cj_known_length<cj_t, cj_array>();
    return cj_known >= 0 ? cj_known : CJ_UNKNOWN_(cj_t, cj_array, 0);
}

template <bool cj_may, class cj_t, cj_t &cj_array> __device__ constexpr int cj_row_count() {
    static_assert(cj_shape<cj_t>::cj_extent == 0,
                  "the row macros take an unsized __constant__ array");
    constexpr int cj_known = cj_bound_size<cj_t, cj_array>().cj_rows;
    (void)&cj_in_rows<cj_t, cj_array>;
    return cj_known >= 0 ? cj_known : CJ_UNKNOWN_(cj_t, cj_array, 1);
}
#undef CJ_UNKNOWN_

// A ragged constant's elements are followed by one int for each row's start, and one for the end.
template <class cj_t, cj_t &cj_array> __device__ __forceinline__ const int *cj_row_offsets() {
    constexpr int cj_bytes = cj_known_length<cj_t, cj_array>() * (int)sizeof cj_array[0];
    (void)cj_row_count<false, cj_t, cj_array>();
    constexpr bool cj_known = cj_bound_size<cj_t, cj_array>().cj_rows >= 0;
    const int cj_start = cj_known ? (cj_bytes + 3) / 4 * 4 : cj_unbound_length<cj_t, cj_array, 2>();
    return (const int *)((const char *)cj_array + cj_start);
}

template <class cj_t, cj_t &cj_array> __device__ __forceinline__ int cj_row_start(int cj_row) {
    return cj_row_offsets<cj_t, cj_array>()[cj_row];
}

template <class cj_t, cj_t &cj_array> __device__ __forceinline__ int cj_row_length(int cj_row) {
    return cj_row_start<cj_t, cj_array>(cj_row + 1) - cj_row_start<cj_t, cj_array>(cj_row);
}

#define CJ_OF_(...) typename ::cj_unref<decltype(__VA_ARGS__)>::cj_type, __VA_ARGS__
#define CJ_LEN(...) (::cj_length<CJ_MAY_STAND_IN_, CJ_OF_(__VA_ARGS__)>())
#define CJ_ROWS(...) (::cj_row_count<CJ_MAY_STAND_IN_, CJ_OF_(__VA_ARGS__)>())
#define CJ_ROW_LEN(name, row) (::cj_row_length<CJ_OF_(name)>(row))
#define CJ_ROW(name, row) (name + ::cj_row_start<CJ_OF_(name)>(row))

// Probes are variables whose initialisers the library reads back from the PTX.
struct cj_constant_probe {
    const volatile void *cj_address;
    cj_word cj_element, cj_scalar, cj_read_only, cj_length_found;
    cj_type_name cj_name;
};

#define CJ_PROBE_CONSTANT_(cj_probe, ...)                                   \
    __device__ cj_constant_probe cj_probe = {                               \
        __builtin_addressof(__VA_ARGS__),                                   \
        cj_code<cj_shape<decltype(__VA_ARGS__)>::cj_element>::cj_value,     \
        cj_code<cj_shape<decltype(__VA_ARGS__)>::cj_scalar>::cj_value,      \
        cj_is_const<cj_shape<decltype(__VA_ARGS__)>::cj_scalar>::cj_value,  \
        cj_bound_size<decltype(__VA_ARGS__), __VA_ARGS__>().cj_length >= 0, \
        cj_name_of<cj_shape<decltype(__VA_ARGS__)>::cj_element>()};

// For a name that the source may lack. It is mentioned once, as NVRTC stops at 100 errors, and goes
// through a template, as __builtin_addressof of an overloaded function aborts the compile.
template <class cj_t> __device__ constexpr const volatile void *cj_address_of(cj_t &cj_object) {
    return __builtin_addressof(cj_object);
}
#define CJ_PROBE_NAME_(cj_probe, ...) \
    __device__ const volatile void *cj_probe = ::cj_address_of(__VA_ARGS__);

// The code of the number that an argument points to, or 0.
template <class cj_t> struct cj_number { static constexpr cj_word cj_value = 0; };
#define CJ_NUMBER_(cj_t) \
    template <> struct cj_number<const volatile cj_t> : cj_code<cj_t> {};
#define CJ_INTEGER_(cj_t) CJ_NUMBER_(signed cj_t) CJ_NUMBER_(unsigned cj_t)
// clang-format off
CJ_INTEGER_(short) CJ_INTEGER_(int) CJ_INTEGER_(long) CJ_INTEGER_(long long)
CJ_NUMBER_(float) CJ_NUMBER_(double)
#undef CJ_INTEGER_
#undef CJ_NUMBER_
template <class cj_t> struct cj_pointee : cj_number<void> {};
template <class cj_t> struct cj_pointee<cj_t *> : cj_number<const volatile cj_t> {};
// clang-format on

// An argument's word has its own code, and above that the code of what it points to.
template <class... cj_args> struct cj_signature {
    void (*cj_address)(cj_args...);
    cj_word cj_codes[sizeof...(cj_args) + 1] = {
        sizeof...(cj_args), cj_code<cj_args>::cj_value | cj_pointee<cj_args>::cj_value << 40 ...};
};
template <class... cj_args>
__device__ cj_signature<cj_args...> cj_signature_of(void (*)(cj_args...));
__device__ char *cj_signature_of(char *); // for a wrong guess

#define CJ_PROBE_KERNEL_(cj_probe, ...) \
    __device__ decltype(cj_signature_of(__VA_ARGS__)) cj_probe = {__VA_ARGS__};

// A qualified name finds this only if the source has not declared it.
#define CJ_GUESS_(cj_name)     \
    namespace cj_wrong_guess { \
    __device__ char cj_name;   \
    }                          \
    using namespace cj_wrong_guess;
