// The clean prices of fixed-coupon bonds that share a schedule, each from its own yield.
enum { CONTINUOUS, PERIODIC };
struct settings {
    int count, coupons_left, frequency, days_accrued, days_in_year, compounding;
    float face;
};
__constant__ settings s;

extern "C" __global__ void run(float *__restrict__ prices, const float *__restrict__ rates,
                               const float *__restrict__ yields) {
    const int bond = blockIdx.x * blockDim.x + threadIdx.x;
    if (bond >= s.count)
        return;
    const float coupon = s.face * rates[bond] / s.frequency, yield = yields[bond];
    const float accrued = (float)s.days_accrued / s.days_in_year;
    float price = 0;
    for (int k = 1; k <= s.coupons_left; k++) {
        const float years = (float)k / s.frequency - accrued;
        const float discount = s.compounding == CONTINUOUS
                                   ? expf(-yield * years)
                                   : powf(1 + yield / s.frequency, -years * s.frequency);
        price += (k == s.coupons_left ? coupon + s.face : coupon) * discount;
    }
    prices[bond] = price - coupon * accrued * s.frequency;
}
