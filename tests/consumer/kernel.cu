extern __constant__ int w[];

__global__ void k(int *o) {
    *o = w[0];
}
