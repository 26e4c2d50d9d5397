#include <math.h>

#include "suite.h"

#define KERNEL                                                                                     \
    "extern \"C\" __global__ void run(float *__restrict__ out, const float *__restrict__ in, int " \
    "n TABLE) {\n"
#define EACH_OUTPUT \
    KERNEL "    int t = blockIdx.x * blockDim.x + threadIdx.x;\n    if (t >= n) return;\n"

enum { TILE = 16, WIDTH = 256 };

static const char fir[] =
    EACH_OUTPUT "    float sum = 0;\n"
                "    for (int i = 0; i < CJ_LEN(w); i++) sum += w[i] * in[t + i];\n"
                "    out[t] = sum;\n}\n";

static double fir_at(const suite_case *c, int t) {
    double sum = 0;
    for (int i = 0; i < c->length; i++)
        sum += (double)c->table[i] * (double)c->in[t + i];
    return sum;
}

/* An image 256 wide, in tiles of 16 x 16 8-bit pixels with their halo. */
static const char convolution[] = KERNEL
    "    extern __shared__ signed char tile[];\n"
    "    const int k = (int)(sqrtf(CJ_LEN(w)) + 0.5f), side = 15 + k;\n"
    "    int left = blockIdx.x % 16 * 16, top = blockIdx.x / 16 * 16;\n"
    "    for (int i = threadIdx.x; i < side * side; i += 256)\n"
    "        tile[i] = in[(top + i / side) * 256 + left + i % side] * 127;\n"
    "    __syncthreads();\n"
    "    int x = threadIdx.x % 16, y = threadIdx.x / 16;\n"
    "    float sum = 0;\n"
    "    for (int i = 0; i < k; i++)\n"
    "        for (int j = 0; j < k; j++) sum += w[i * k + j] * tile[(y + i) * side + x + j];\n"
    "    out[(top + y) * 256 + left + x] = sum / 127;\n}\n";

static size_t tile_bytes(int length) {
    const size_t side = TILE - 1 + (size_t)lround(sqrt(length));
    return side * side;
}

static int whole_square(int length) {
    const int side = (int)sqrt(length);
    return side * side;
}

static double convolution_at(const suite_case *c, int t) {
    const int k = (int)lround(sqrt(c->length));
    double sum = 0;
    for (int i = 0; i < c->length; i++)
        sum += (double)c->table[i] * (int)(c->in[t + i / k * WIDTH + i % k] * 127);
    return sum / 127;
}

static const char polynomial[] =
    EACH_OUTPUT "    float x = in[t], y = 0;\n"
                "    for (int i = 0; i < CJ_LEN(w); i++) y = y * x + w[i];\n"
                "    out[t] = y;\n}\n";

static double polynomial_at(const suite_case *c, int t) {
    double y = 0;
    for (int i = 0; i < c->length; i++)
        y = y * (double)c->in[t] + (double)c->table[i];
    return y;
}

/* A Chebyshev series of the second kind, by a recurrence that counts down. It is taken at half the
 * input, as rounding errors grow quickly near 1. */
static const char clenshaw[] = EACH_OUTPUT "    float x = in[t], y = 0, before = 0;\n"
                                           "    for (int i = CJ_LEN(w) - 1; i >= 0; i--) {\n"
                                           "        float next = x * y + (w[i] - before);\n"
                                           "        before = y;\n"
                                           "        y = next;\n"
                                           "    }\n"
                                           "    out[t] = y;\n}\n";

static double clenshaw_at(const suite_case *c, int t) {
    const double angle = acos((double)c->in[t] / 2);
    double sum = 0;
    for (int i = 0; i < c->length; i++)
        sum += (double)c->table[i] * sin((i + 1) * angle);
    return sum / sin(angle);
}

/* A polynomial, as its odd and its even powers. A last coefficient with no partner is left out. */
static const char stride[] = EACH_OUTPUT "    float x = in[t], square = x * x, odd = 0, even = 0;\n"
                                         "    for (int i = 0; i + 1 < CJ_LEN(w); i += 2) {\n"
                                         "        odd = odd * square + w[i];\n"
                                         "        even = even * square + w[i + 1];\n"
                                         "    }\n"
                                         "    out[t] = odd * x + even;\n}\n";

static double stride_at(const suite_case *c, int t) {
    suite_case pairs = *c;
    pairs.length -= c->length % 2;
    return polynomial_at(&pairs, t);
}

/* Each block prices one issuer's bonds, with a cash flow at each point of its curve of zero rates.
 */
static const char bonds[] =
    EACH_OUTPUT "    int issuer = blockIdx.x % CJ_ROWS(w), points = CJ_ROW_LEN(w, issuer);\n"
                "    const float *curve = CJ_ROW(w, issuer);\n"
                "    float coupon = 0.05f + 0.03f * in[t], spread = 0.01f * in[t + 1], price = 0;\n"
                "    for (int i = 0; i < points; i++)\n"
                "        price += (coupon + (i == points - 1)) * expf(-(0.02f * curve[i] + spread) "
                "* (i + 1));\n"
                "    out[t] = price;\n}\n";

static int whole_curves(int length) {
    return length - length % CURVE_POINTS;
}

static double bonds_at(const suite_case *c, int t) {
    const int *const start = &c->starts[t / SUITE_BLOCK % c->rows];
    const int points = start[1] - start[0];
    double price = 0;
    for (int i = 0; i < points; i++)
        price +=
            (0.05 + 0.03 * (double)c->in[t] + (i == points - 1)) *
            exp(-(0.02 * (double)c->table[*start + i] + 0.01 * (double)c->in[t + 1]) * (i + 1));
    return price;
}

/* Each sample has a frequency, and the two parts of its amplitude. */
static const char spectrum[] = EACH_OUTPUT "    float x = 20 * in[t], sum = 0;\n"
                                           "    for (int i = 0; i < CJ_LEN(w); i++) {\n"
                                           "        float s, c;\n"
                                           "        sincosf(w[i].x * x, &s, &c);\n"
                                           "        sum += w[i].y * c + w[i].z * s;\n"
                                           "    }\n"
                                           "    out[t] = sum;\n}\n";

static double spectrum_at(const suite_case *c, int t) {
    double sum = 0;
    for (const float *w = c->table; w < c->table + 3 * c->length; w += 3) {
        const double angle = (double)(w[0] * (20 * c->in[t]));
        sum += (double)w[1] * cos(angle) + (double)w[2] * sin(angle);
    }
    return sum;
}

/* Each cell has a material, which gives the four coefficients of its update. */
static const char materials[] =
    EACH_OUTPUT "    float4 m = w[(t * 2654435761u >> 7) % CJ_LEN(w)];\n"
                "    float e = in[t];\n"
                "    out[t] = ((m.x * e + m.y) * e + m.z) * e + m.w;\n}\n";

static double materials_at(const suite_case *c, int t) {
    suite_case cubic = *c;
    cubic.table += 4 * (((unsigned)t * 2654435761U >> 7) % (unsigned)c->length);
    cubic.length = 4;
    return polynomial_at(&cubic, t);
}

/* Grades a pixel through a cube of colours, between its eight nearest points. */
static const char colour[] = EACH_OUTPUT
    "    const int side = CJ_LEN(w) < 1000 ? (CJ_LEN(w) < 512 ? 5 : 9) : (CJ_LEN(w) < 32768 ? 17 : "
    "33);\n"
    "    int corner = 0;\n    float part[3], sum = 0;\n"
    "    for (int c = 0; c < 3; c++) {\n"
    "        float at = (in[t + c] + 1) * 0.499f * (side - 1);\n"
    "        corner = corner * side + (int)at;\n        part[c] = at - (int)at;\n    }\n"
    "    for (int i = 0; i < 8; i++) {\n"
    "        int r = i / 4, g = i / 2 % 2, b = i % 2;\n"
    "        sum += w[corner + (r * side + g) * side + b] * (r ? part[0] : 1 - part[0]) *\n"
    "               (g ? part[1] : 1 - part[1]) * (b ? part[2] : 1 - part[2]);\n    }\n"
    "    out[t] = sum;\n}\n";

static double colour_at(const suite_case *c, int t) {
    const int side = (int)lround(cbrt(c->length));
    double sum = 0;
    for (int i = 0; i < 8; i++) {
        int index = 0;
        double weight = 1;
        for (int channel = 0; channel < 3; channel++) {
            const double at = ((double)c->in[t + channel] + 1) * 0.499 * (side - 1);
            const int upper = i >> channel & 1;
            index = index * side + (int)at + upper;
            weight *= upper ? at - floor(at) : 1 - at + floor(at);
        }
        sum += weight * (double)c->table[index];
    }
    return sum;
}

const suite_kernel suite[] = {
    {.name = "FIR",
     .element = "float",
     .floats = 1,
     .lengths = {15, 127, 6001, 20001},
     .cost = 1,
     .source = fir,
     .expected = fir_at},
    {.name = "2-D convolution",
     .element = "float",
     .floats = 1,
     .lengths = {9, 121, 3969, 16641},
     .cost = 2,
     .source = convolution,
     .shared_bytes = tile_bytes,
     .round_down = whole_square,
     .expected = convolution_at},
    {.name = "polynomial",
     .element = "float",
     .floats = 1,
     .lengths = {12, 200, 6000, 20000},
     .cost = 0.5F,
     .source = polynomial,
     .expected = polynomial_at},
    {.name = "Clenshaw",
     .element = "float",
     .floats = 1,
     .lengths = {12, 200, 6000, 20000},
     .cost = 1,
     .source = clenshaw,
     .expected = clenshaw_at},
    {.name = "stride of two",
     .element = "float",
     .floats = 1,
     .lengths = {12, 200, 6000, 20000},
     .cost = 0.5F,
     .source = stride,
     .expected = stride_at},
    {.name = "bonds",
     .element = "float",
     .floats = 1,
     .lengths = {120, 1500, 12000, 60000},
     .ragged = true,
     .source = bonds,
     .round_down = whole_curves,
     .expected = bonds_at},
    {.name = "spectrum",
     .element = "float3",
     .floats = 3,
     .lengths = {8, 128, 3000, 8000},
     .cost = 15,
     .source = spectrum,
     .expected = spectrum_at},
    {.name = "materials",
     .element = "float4",
     .floats = 4,
     .lengths = {16, 256, 4000, 40000},
     .lookup = true,
     .source = materials,
     .expected = materials_at},
    {.name = "colour cube",
     .element = "float",
     .floats = 1,
     .lengths = {125, 729, 4913, 35937},
     .lookup = true,
     .source = colour,
     .expected = colour_at},
};
const size_t suite_count = sizeof suite / sizeof *suite;
