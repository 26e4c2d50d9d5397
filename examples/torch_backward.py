"""A FIR filter as a PyTorch function with a backward pass. Its taps may be on the CPU or the GPU."""

import sys
from typing import Any

import torch

import constjit

SOURCE = """
extern __constant__ float taps[];

__global__ void forward(float *out, const float *in, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++) sum += taps[i] * in[t + i];
    out[t] = sum;
}

__global__ void backward(float *d_in, const float *d_out, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n + CJ_LEN(taps) - 1) return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++)
        if (t - i >= 0 && t - i < n) sum += taps[i] * d_out[t - i];
    d_in[t] = sum;
}"""

program = constjit.Program(SOURCE, sizing="adaptive")
forward, backward = program.kernel("forward"), program.kernel("backward")


class Fir(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x, taps)
        n = len(x) - len(taps) + 1
        out = x.new_empty(n)
        forward(out, x.contiguous(), n, grid=(n + 255) // 256, block=256, consts={"taps": taps})
        return out

    @staticmethod
    def backward(ctx: Any, d_out: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x, taps = ctx.saved_tensors
        d_out, d_x, n = d_out.contiguous(), x.new_empty(len(x)), len(d_out)
        backward(d_x, d_out, n, grid=(len(x) + 255) // 256, block=256, consts={"taps": taps})
        d_taps = d_out @ x.unfold(0, len(taps), 1)
        return d_x, d_taps.to(taps.device)


def main() -> int:
    right = True
    for length in range(1, 40):
        x = torch.rand(1000, device="cuda", requires_grad=True)
        taps = torch.rand(length, device="cuda" if length % 2 else "cpu", requires_grad=True)
        ours, plain = Fir.apply(x, taps), x.cpu().unfold(0, length, 1) @ taps.cpu()
        found = (ours.cpu(), *torch.autograd.grad(ours.square().sum(), (x, taps)))
        expected = (plain, *torch.autograd.grad(plain.square().sum(), (x, taps)))
        right &= all(torch.allclose(a, b, rtol=1e-3) for a, b in zip(found, expected, strict=True))
    print("Outputs and gradients match the CPU." if right else "Some results are WRONG.")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
