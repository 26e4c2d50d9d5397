/* The GPU's time for steady tables: a polynomial's coefficients, and entries read at random. */
#include "steady.h"

static const char horner[] = {
#include "bench/kernels/horner.inc"
};
static const char lookup[] = {
#include "bench/kernels/lookup.inc"
};

enum { OUTPUTS = 1 << 23, MOST_FLOATS = 4096 };

static float table[MOST_FLOATS];

static steady_case case_of(const char *name, const char *source, size_t floats) {
    fill_random(table, floats);
    return (steady_case){.name = name,
                         .source = source,
                         .values = table,
                         .bytes = floats * sizeof *table,
                         .threads = OUTPUTS,
                         .outputs = OUTPUTS,
                         .inputs = {{OUTPUTS, -1, 1}}};
}

void bench_polynomials(void) {
    static const size_t lengths[] = {200, 500, 1000};
    begin_table("polynomials", "Table", "Microseconds of GPU time for a polynomial at 2^23 points");
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        char name[32];
        label what;
        snprintf(name, sizeof name, "%zu coefficients", lengths[i]);
        const steady_case c = case_of(name, horner, lengths[i]);
        snprintf(what, sizeof what, "%s: the better by hand / adaptive", name);
        report_at_least(what, run_steady(&c).speed_up, 1.25);
    }
    end_table();
}

static void run_lookup(int reads, size_t floats, bool by_index) {
    char name[64];
    char source[sizeof lookup + 64];
    label what;
    snprintf(name, sizeof name, "%d reads of %zu floats%s", reads, floats,
             by_index ? ", seeded by index" : "");
    snprintf(source, sizeof source, "#define READS %d\n%s%s", reads,
             by_index ? "#define SEED (t * 2654435761u)\n" : "", lookup);
    steady_case c = case_of(name, source, floats);
    c.staged = true;
    const steady_result result = run_steady(&c);
    snprintf(what, sizeof what, "%s: the better by hand / adaptive", name);
    report_at_least(what, result.speed_up, 1.8);
    snprintf(what, sizeof what, "%s: adaptive / staged by hand", name);
    report_at_most(what, result.over_staged, 1.05);
}

void bench_lookups(void) {
    begin_table("lookups", "Each thread",
                "Microseconds of GPU time for random reads by 2^23 threads");
    for (int by_index = 0; by_index < 2; by_index++)
        for (int reads = 16; reads <= 64; reads *= 4) {
            run_lookup(reads, 1024, by_index);
            run_lookup(reads, MOST_FLOATS, by_index);
        }
    end_table();
}
