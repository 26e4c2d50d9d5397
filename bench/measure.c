/* Checks, clocks and medians. */
#include <time.h>

#include "bench.h"

void check(cj_status status) {
    if (status != CJ_OK)
        give_up(cj_last_error());
}

void give_up(const char *what) {
    fprintf(stderr, "bench: failed: %s\n", what);
    exit(EXIT_FAILURE);
}

double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static int compare(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

double percentile(const double *samples, size_t count, size_t percent) {
    double *const sorted = malloc(count * sizeof *sorted);
    verify(sorted != NULL, "out of memory");
    qsort(memcpy(sorted, samples, count * sizeof *sorted), count, sizeof *sorted, compare);
    const double found = sorted[count * percent / 100];
    free(sorted);
    return found;
}

double median(const double *samples, size_t count) {
    return percentile(samples, count, 50);
}

double median_ratio(const double *a, const double *b, size_t count) {
    double ratios[count];
    for (size_t i = 0; i < count; i++)
        ratios[i] = a[i] / b[i];
    return median(ratios, count);
}
