// Goes after a program's source, so that the compiler describes its types. It builds on the
// library's prelude, and likewise starts every name with cj_.

// What a pointer points to may be incomplete, void or a function.
template <class cj_t, class = void> struct cj_py_size {
    static constexpr cj_word cj_value = 0, cj_alignment = 1;
};
template <class cj_t> struct cj_py_size<cj_t, decltype(void(sizeof(cj_t[1])))> {
    static constexpr cj_word cj_value = cj_code<cj_t>::cj_value, cj_alignment = alignof(cj_t);
};

template <class cj_t> struct cj_py_plain { typedef cj_t cj_type; };
template <class cj_t> struct cj_py_plain<const cj_t> : cj_py_plain<cj_t> {};
template <class cj_t> struct cj_py_plain<cj_t *__restrict__> : cj_py_plain<cj_t *> {};

template <class cj_t> struct cj_py_target { typedef void cj_type; };
template <class cj_t> struct cj_py_target<cj_t *> { typedef cj_t cj_type; };

// Writes an array's extents, and gives their number. A type's name may be cut before them.
template <class cj_t> struct cj_py_extents {
    __device__ static constexpr cj_word cj_write(cj_word *) {
        return 0;
    }
};
template <class cj_t> struct cj_py_extents<cj_t[]> {
    __device__ static constexpr cj_word cj_write(cj_word *cj_out) {
        return 1 + cj_py_extents<cj_t>::cj_write(cj_out + 1);
    }
};
template <class cj_t, decltype(sizeof 0) cj_n> struct cj_py_extents<cj_t[cj_n]> {
    __device__ static constexpr cj_word cj_write(cj_word *cj_out) {
        *cj_out = cj_n;
        return cj_py_extents<cj_t[]>::cj_write(cj_out);
    }
};

// _types.py reads this layout.
struct cj_py_type {
    cj_word cj_offset, cj_own, cj_target, cj_target_alignment;
    cj_type_name cj_name, cj_target_name;
    cj_word cj_rank, cj_extents[8];
};
template <int cj_n> struct cj_py_types { cj_py_type cj_items[cj_n]; };

template <class cj_given> __device__ constexpr cj_py_type cj_py_describe(cj_word cj_offset) {
    typedef typename cj_py_plain<cj_given>::cj_type cj_t;
    typedef typename cj_py_plain<typename cj_shape<cj_t>::cj_scalar>::cj_type cj_scalar;
    typedef typename cj_py_target<cj_scalar>::cj_type cj_to;
    cj_py_type cj_made = {cj_offset,
                          cj_code<cj_scalar>::cj_value,
                          cj_py_size<cj_to>::cj_value,
                          cj_py_size<cj_to>::cj_alignment,
                          cj_name_of<cj_scalar>(),
                          cj_name_of<cj_to>()};
    cj_made.cj_rank = cj_py_extents<cj_t>::cj_write(cj_made.cj_extents);
    return cj_made;
}

template <int cj_i, class cj_f> struct cj_py_argument;
template <class cj_first, class... cj_rest>
struct cj_py_argument<0, void (*)(cj_first, cj_rest...)> {
    typedef cj_first cj_type;
};
template <int cj_i, class cj_first, class... cj_rest>
struct cj_py_argument<cj_i, void (*)(cj_first, cj_rest...)>
    : cj_py_argument<cj_i - 1, void (*)(cj_rest...)> {};

template <class cj_t> __device__ cj_t &cj_py_object();

// Of a member of the type that the question has named cj_py_owner.
#ifdef __CUDACC_RTC__
#define CJ_PY_OFFSET_(cj_member) (cj_word) __INTADDR__(&((cj_py_owner *)0)->cj_member)
#else
#define CJ_PY_OFFSET_(cj_member) __builtin_offsetof(cj_py_owner, cj_member)
#endif
