/* What a run has found: facts about the machine, tables of figures, and targets. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_FACTS = 16, MAX_TABLES = 40, MAX_ROWS = 48, MAX_COLUMNS = 12, MAX_TARGETS = 256 };

typedef char label[128];

typedef struct result_table {
    label name, heading, title;
    label rows[MAX_ROWS], columns[MAX_COLUMNS];
    size_t row_count, column_count;
    double figures[MAX_ROWS][MAX_COLUMNS]; /* NAN where there is none */
} result_table;

typedef enum target_bound { NO_BOUND, AT_MOST, AT_LEAST } target_bound;

typedef struct result_target {
    label what;
    double measured, limit;
    target_bound bound;
    bool missed;
} result_target;

typedef struct run_results {
    struct {
        label name, value;
    } facts[MAX_FACTS];
    result_table tables[MAX_TABLES];
    result_target targets[MAX_TARGETS];
    size_t fact_count, table_count, target_count;
} run_results;

/* Notes it and prints it. */
void add_fact(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `name` is the table's key in the JSON, and `heading` stands above the names of its rows. Rows go
 * to the latest table and figures to the latest row. The end prints it. */
void begin_table(const char *name, const char *heading, const char *title);
void add_row(const char *format, ...) __attribute__((format(printf, 1, 2)));
void add_figure(const char *column, double figure);
void end_table(void);
/* The least figure in a column of an earlier table, or NAN if there is none. */
double least_figure(const char *name, const char *column);

/* Notes a figure that must be at most, or at least, its limit. */
void report_at_most(const char *what, double figure, double limit);
void report_at_least(const char *what, double figure, double limit);
/* Lists a figure among the targets, with no limit and no verdict. */
void report_without_target(const char *what, double figure);
/* Prints them all, and returns how many missed. */
int print_targets(void);

const run_results *all_results(void);
void write_json(const run_results *run, const char *path);

#endif
