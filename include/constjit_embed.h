/* Puts a file, such as a kernel's source or a cubin, into the application. It needs GCC or Clang,
 * with or without nvcc, and nothing else of constjit. */
#ifndef CONSTJIT_EMBED_H
#define CONSTJIT_EMBED_H

#include <stddef.h>

/* CJ_EMBED(fir, "fir.cu"); at file scope defines `const char fir[]` and `const size_t fir_bytes`.
 * The bytes are aligned to 16, and followed by a NUL that is not counted. Use each name once in an
 * executable or a library.
 *
 * The assembler reads the file. So the path is a string literal with no quote or backslash in it,
 * and is absolute or starts from the folder where the compiler runs. The compiler does not list
 * the file as a dependency: tell the build yourself. */
#define CJ_EMBED(name, path)                                                                     \
    CJ_EMBED_FILE_("cj_file_" #name, "cj_size_" #name, path)                                     \
    extern const char name[] __asm__("cj_file_" #name); /* NOLINT(bugprone-macro-parentheses) */ \
    extern const size_t name##_bytes __asm__("cj_size_" #name)

/* nvcc reads a .cu file once more for the GPU, where this assembly would mean nothing. The symbols
 * are global because link-time optimisation may move their users to another object. */
#ifdef __CUDA_ARCH__
#define CJ_EMBED_FILE_(bytes, size, path)
#else
/* clang-format off */
#define CJ_EMBED_FILE_(bytes, size, path)                 \
    __asm__(".pushsection .rodata\n"                      \
            ".globl " bytes ", " size "\n"                \
            ".hidden " bytes ", " size "\n"               \
            ".balign 16\n"                                \
            bytes ": .incbin \"" path "\"\n"              \
            ".L" bytes ": .byte 0\n"                      \
            ".balign 8\n"                                 \
            size ": .quad .L" bytes " - " bytes "\n"      \
            ".popsection");
/* clang-format on */
#endif

#endif
