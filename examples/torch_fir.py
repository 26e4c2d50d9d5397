"""Filters a PyTorch tensor through ctypes, on PyTorch's current stream.

usage: python3 torch_fir.py [PATH OF libconstjit.so]
"""

import ctypes as c
import sys

import torch

SOURCE = b"""
extern __constant__ float taps[];
__global__ void fir(float *out, const float *in, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++) sum += taps[i] * in[t + i];
    out[t] = sum;
}"""

SIGNED, FLOAT, POINTER = 1, 3, 4  # cj_kind
ADAPTIVE = 2  # cj_sizing
Dim = c.c_size_t * 3


# The structs of constjit.h. Zero means default, so `rest` stands for the fields not used here.
class Program(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("source", c.c_char_p),
        ("name", c.c_char_p),
        ("defines_and_include_paths", c.c_void_p * 2),
        ("sizing", c.c_int),
        ("rest", c.c_uint32 * 19),
    )


class Arg(c.Structure):
    _fields_ = (("data", c.c_void_p), ("size", c.c_uint32), ("kind", c.c_int), ("rest", c.c_uint64))


class Binding(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("data", c.c_void_p),
        ("extents", c.c_void_p),
        ("count", c.c_size_t),
        ("element_size", c.c_uint32),
        ("kind", c.c_int),
        ("home_form_and_extent_size", c.c_uint32 * 3),
        ("on_device", c.c_int),
        ("rest", c.c_uint32 * 2),
    )


class Launch(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("grid", Dim),
        ("block", Dim),
        ("shared_bytes", c.c_size_t),
        ("stream", c.c_void_p),
        ("args", c.POINTER(Arg)),
        ("arg_count", c.c_size_t),
        ("consts", c.POINTER(Binding)),
        ("const_count", c.c_size_t),
        ("rest", c.c_uint64 * 5),
    )


lib = c.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libconstjit.so.0")
lib.cj_last_error.restype = c.c_char_p


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(lib.cj_last_error().decode())


def fir(kernel: c.c_void_p, signal: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
    """Both are contiguous float32. The taps may be on the CPU or the GPU."""
    n = len(signal) - len(taps) + 1
    out = signal.new_empty(n)
    pointers = (c.c_void_p(out.data_ptr()), c.c_void_p(signal.data_ptr()))
    count = c.c_int(n)
    args = (Arg * 3)(
        *(Arg(c.addressof(pointer), 8, POINTER) for pointer in pointers),
        Arg(c.addressof(count), 4, SIGNED),
    )
    table = Binding(b"taps", taps.data_ptr(), None, len(taps), 4, FLOAT, on_device=taps.is_cuda)
    launch = Launch(c.sizeof(Launch), Dim((n + 255) // 256, 1, 1), Dim(256, 1, 1))
    launch.stream = torch.cuda.current_stream().cuda_stream
    launch.args, launch.arg_count = args, len(args)
    launch.consts, launch.const_count = c.pointer(table), 1
    check(lib.cj_launch(kernel, c.byref(launch)))
    return out


def main() -> int:
    engine, program, kernel = c.c_void_p(), c.c_void_p(), c.c_void_p()
    source = Program(c.sizeof(Program), SOURCE, b"fir.cu", sizing=ADAPTIVE)
    check(lib.cj_engine_create(c.byref(engine), None))
    check(lib.cj_program_create(c.byref(program), engine, c.byref(source)))
    check(lib.cj_program_kernel(program, b"fir", c.byref(kernel)))

    right = True
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            for length in range(1, 100):
                signal = torch.rand(10_000, device="cuda")
                taps = torch.rand(length, device="cuda" if length % 2 else "cpu")
                expected = signal.cpu().unfold(0, length, 1) @ taps.cpu()
                right &= torch.allclose(fir(kernel, signal, taps).cpu(), expected, rtol=1e-4)

    lib.cj_program_destroy(program)
    lib.cj_engine_destroy(engine)
    print("At 99 lengths, all outputs match the CPU." if right else "Some outputs are WRONG.")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
