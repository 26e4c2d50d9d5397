// Prices equity-linked bonds of face value 1. Each pays a fixed coupon at the end of every year,
// and at maturity its face value plus a share of a stock that is worth 1 today.
// A curve holds continuously compounded zero rates, evenly spaced from 0 to `horizon` years.
// Each block prices the bonds of one issuer, on that issuer's own row of `discount`.
extern __constant__ double discount[];
extern __constant__ double dividend[];
__constant__ double horizon = 30;

// Linear between points, flat beyond the last, and zero with none.
__device__ __forceinline__ double rate_at(const double *curve, int points, double years) {
    if (points == 0)
        return 0;
    double position = fmin(years / horizon, 1.0) * (points - 1);
    int left = (int)position;
    int right = min(left + 1, points - 1);
    return curve[left] + (position - left) * (curve[right] - curve[left]);
}

extern "C" __global__ void price_bonds(double *prices, const double *coupons, const int *maturities,
                                       double share) {
    int bond = blockIdx.x * blockDim.x + threadIdx.x;
    const double *curve = CJ_ROW(discount, blockIdx.x);
    int points = CJ_ROW_LEN(discount, blockIdx.x);
    int maturity = maturities[bond];
    double price = 0;
    for (int year = 1; year <= maturity; year++) {
        double payment = coupons[bond] + (year == maturity);
        price += payment * exp(-rate_at(curve, points, year) * year);
    }
    prices[bond] = price + share * exp(-rate_at(dividend, CJ_LEN(dividend), maturity) * maturity);
}
