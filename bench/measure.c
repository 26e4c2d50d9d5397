/* Checks, clocks, memory in use and medians. */
#include <math.h>
#include <setjmp.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

/* Where give_up() goes instead of ending the process, or null. */
static _Thread_local jmp_buf *way_out;

void check(cj_status status) {
    if (status != CJ_OK)
        give_up(cj_last_error());
}

void give_up(const char *what) {
    fprintf(stderr, "bench: failed: %s\n", what);
    if (way_out)
        longjmp(*way_out, 1);
    exit(EXIT_FAILURE);
}

void attempt_row(const char *row, void (*fill)(void *argument), void *argument) {
    jmp_buf here;
    add_row("%s", row);
    if (setjmp(here) == 0) {
        way_out = &here;
        fill(argument);
        way_out = NULL;
        return;
    }
    way_out = NULL;
    label what;
    fprintf(stderr, "bench: going on without the row \"%s\"\n", row);
    snprintf(what, sizeof what, "%s: failures", row);
    report_at_most(what, 1, 0);
}

double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

double host_mib(void) {
    char line[128] = "";
    FILE *const file = fopen("/proc/self/statm", "r");
    verify(file && fgets(line, sizeof line, file) && strchr(line, ' '), "reading /proc/self/statm");
    fclose(file);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

double device_mib(void) {
    size_t available = 0;
    size_t total = 0;
    CU(cuMemGetInfo, &available, &total);
    return (double)(total - available) / (1 << 20);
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

double worse_of(double a, double b) {
    return isnan(a) || isnan(b) ? (double)NAN : fmax(a, b);
}
