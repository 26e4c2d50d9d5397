/* Clocks, medians and the table of targets. */
#include <time.h>

#include "bench.h"

enum { MAX_TARGETS = 64 };

static struct target {
    char what[96];
    double figure, target;
    bool at_most;
} targets[MAX_TARGETS];
static size_t target_count;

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

static void report(const char *what, double figure, double target, bool at_most) {
    verify(target_count < MAX_TARGETS, "too many targets");
    struct target *const row = &targets[target_count++];
    *row = (struct target){.figure = figure, .target = target, .at_most = at_most};
    snprintf(row->what, sizeof row->what, "%s", what);
}

void report_at_most(const char *what, double figure, double target) {
    report(what, figure, target, true);
}

void report_at_least(const char *what, double figure, double target) {
    report(what, figure, target, false);
}

int print_targets(void) {
    int missed = 0;
    printf("\n%-62s %8s %9s\n", "Target", "measured", "limit");
    for (const struct target *row = targets; row < targets + target_count; row++) {
        const bool met = row->at_most ? row->figure <= row->target : row->figure >= row->target;
        printf("%-62s %8.3f %s %7.2f  %s\n", row->what, row->figure,
               row->at_most ? "<=" : ">=", row->target, met ? "met" : "MISSED");
        missed += !met;
    }
    return missed;
}
