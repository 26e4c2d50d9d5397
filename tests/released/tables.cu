extern __constant__ int a[], b[];
__global__ void k(int tag, int *out) {
    *out = a[tag] + b[tag];
}
