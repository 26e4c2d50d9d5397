// Comes before every program. It defines CJ_LEN, and the probes through which the library learns
// names and types from the compiler. The library supplies two macros:
//   CJ_BOUND_    a CJ_BOUND_BYTES_(name, bytes, elements) for each bound constant; the two add up
//   CJ_STAND_IN_ a length to use for an unbound constant in constant expressions, or 0 for none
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

// Leaves a trace in the PTX of each array that CJ_LEN is applied to. The language cannot tell a
// __constant__ array from a __device__ one, but the PTX can.
struct cj_trace {
    const volatile void *cj_address;
    cj_word cj_seen_unsized;
};
template <class cj_t, cj_t &cj_array>
__device__ cj_trace cj_measured = {&cj_array, cj_shape<cj_t>::cj_extent == 0};

// `cj_end` is past the last character of the name to compare with.
__device__ constexpr bool cj_ends_with(const char *cj_end, const char *cj_name, int cj_size) {
    while (cj_size > 0 && *--cj_end == cj_name[cj_size - 1])
        cj_size--;
    return cj_size == 0;
}

// The bytes bound to an array, or -1. The compiler's own spelling of the template argument is the
// key, so namespaces and hiding work as in the rest of the source.
template <class cj_t, cj_t &cj_array> __device__ constexpr long long cj_bound_bytes() {
    const char *const cj_end = __PRETTY_FUNCTION__ + sizeof(__PRETTY_FUNCTION__) - 2;
    (void)cj_end;
#define CJ_BOUND_BYTES_(cj_name, cj_bytes, cj_elements)          \
    if (cj_ends_with(cj_end, "= " cj_name, sizeof(cj_name) + 1)) \
        return cj_bytes + cj_elements * sizeof(typename cj_shape<cj_t>::cj_element);
    CJ_BOUND_
#undef CJ_BOUND_BYTES_
    return -1;
}

// The length, or -1 if it is not bound.
template <class cj_t, cj_t &cj_array> __device__ constexpr int cj_known_length() {
    typedef cj_shape<cj_t> cj_s;
    (void)&cj_measured<cj_t, cj_array>;
    if (cj_s::cj_extent != 0)
        return cj_s::cj_extent;
    const long long cj_bytes = cj_bound_bytes<cj_t, cj_array>();
    return cj_bytes < 0 ? -1 : (int)(cj_bytes / sizeof(typename cj_s::cj_element));
}

// Never runs. It makes a kernel that uses only the length of an unbound array reach that array, so
// that its launch is refused, while the program's other kernels still compile.
template <class cj_t, cj_t &cj_array> __device__ int cj_unbound_length() {
    return *(const volatile int *)&cj_measured<cj_t, cj_array>;
}

template <class cj_t, cj_t &cj_array> __device__ constexpr int cj_length() {
    static_assert(cj_shape<cj_t>::cj_extent >= 0, "CJ_LEN takes a __constant__ array");
    constexpr int cj_known = cj_known_length<cj_t, cj_array>();
    if (cj_known >= 0)
        return cj_known;
#if CJ_STAND_IN_
    if (__builtin_is_constant_evaluated())
        return CJ_STAND_IN_;
#endif
    return cj_unbound_length<cj_t, cj_array>();
}

#define CJ_LEN(name) (::cj_length<typename ::cj_unref<decltype(name)>::cj_type, name>())

// Probes are variables whose initialisers the library reads back from the PTX.
struct cj_constant_probe {
    const volatile void *cj_address;
    cj_word cj_element, cj_scalar, cj_read_only, cj_length_found;
};

#define CJ_PROBE_CONSTANT_(cj_probe, cj_name)                                                     \
    __device__ cj_constant_probe cj_probe = {                                                     \
        __builtin_addressof(cj_name), cj_code<cj_shape<decltype(cj_name)>::cj_element>::cj_value, \
        cj_code<cj_shape<decltype(cj_name)>::cj_scalar>::cj_value,                                \
        cj_is_const<cj_shape<decltype(cj_name)>::cj_scalar>::cj_value,                            \
        cj_bound_bytes<decltype(cj_name), cj_name>() >= 0};

template <class... cj_args> struct cj_signature {
    cj_word cj_codes[sizeof...(cj_args) + 1] = {sizeof...(cj_args), cj_code<cj_args>::cj_value...};
};
template <class... cj_args>
__device__ cj_signature<cj_args...> cj_signature_of(void (*)(cj_args...));

#define CJ_PROBE_KERNEL_(cj_probe, ...) \
    __device__ decltype(cj_signature_of(&__VA_ARGS__)) cj_probe = {};
