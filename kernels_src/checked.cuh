// Follows the prelude in a checked program. The row macros then give their pointers bounds of their
// own, through an instruction that changes nothing and that the library knows by its registers.

template <class cj_t>
__device__ __forceinline__ cj_t *cj_with_bounds(cj_t *cj_start, int cj_bytes, int cj_row) {
    cj_t *cj_same;
    asm("{ .reg .b32 %%cj_row, %%cj_row_bytes; mov.b32 %%cj_row, %3; mov.b32 %%cj_row_bytes, %2; "
        "mad.wide.u32 %0, %%cj_row_bytes, 0, %1; }"
        : "=l"(cj_same)
        : "l"(cj_start), "r"(cj_bytes), "r"(cj_row));
    return cj_same;
}

// Reads one of `cj_count` row offsets, from the one at `cj_first` on. Row -2 stands for those.
template <class cj_t, cj_t &cj_array>
__device__ __forceinline__ int cj_checked_offset(int cj_first, int cj_count, int cj_row) {
    return cj_with_bounds(cj_row_offsets<cj_t, cj_array>() + cj_first, 4 * cj_count, -2)[cj_row];
}

template <class cj_t, cj_t &cj_array> __device__ __forceinline__ int cj_checked_length(int cj_row) {
    const int cj_rows = cj_row_count<false, cj_t, cj_array>();
    return cj_checked_offset<cj_t, cj_array>(1, cj_rows, cj_row) -
           cj_checked_offset<cj_t, cj_array>(0, cj_rows, cj_row);
}

// The row after the last is an empty one, which a loop may take as its end.
template <class cj_t, cj_t &cj_array> __device__ __forceinline__ auto cj_checked_row(int cj_row) {
    const int cj_rows = cj_row_count<false, cj_t, cj_array>();
    const bool cj_is_end = cj_row == cj_rows;
    const int cj_start = cj_checked_offset<cj_t, cj_array>(0, cj_rows + cj_is_end, cj_row);
    const int cj_length = cj_is_end ? 0 : cj_checked_length<cj_t, cj_array>(cj_row);
    return cj_with_bounds(cj_array + cj_start, cj_length * (int)sizeof cj_array[0], cj_row);
}

#undef CJ_ROW
#undef CJ_ROW_LEN
#define CJ_ROW_LEN(name, row) (::cj_checked_length<CJ_OF_(name)>(row))
#define CJ_ROW(name, row) (::cj_checked_row<CJ_OF_(name)>(row))
