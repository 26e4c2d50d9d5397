// Prices one bond from its own cash flows. Each thread takes another yield, which compounds
// continuously.
struct cash_flow {
    float years, amount;
};
extern __constant__ cash_flow flows[];
__constant__ float lowest_yield, yield_step;

extern "C" __global__ void price_bond(float *prices) {
    const float yield = lowest_yield + yield_step * threadIdx.x;
    float price = 0;
    for (int i = 0; i < CJ_LEN(flows); i++)
        price += flows[i].amount * expf(-yield * flows[i].years);
    prices[threadIdx.x] = price;
}
