/* Collects results, and prints them. */
#include <math.h>
#include <stdarg.h>

#include "bench.h"

static run_results run;

const run_results *all_results(void) {
    return &run;
}

static void set(label to, const char *text) {
    snprintf(to, sizeof(label), "%s", text);
}

void add_fact(const char *name, const char *format, ...) {
    verify(run.fact_count < MAX_FACTS, "too many facts");
    set(run.facts[run.fact_count].name, name);
    char *const value = run.facts[run.fact_count++].value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof(label), format, arguments);
    va_end(arguments);
    printf("%s: %s\n", name, value);
}

static result_table *latest(void) {
    verify(run.table_count > 0, "there is no table");
    return &run.tables[run.table_count - 1];
}

void begin_table(const char *name, const char *heading, const char *title) {
    verify(run.table_count < MAX_TABLES, "too many tables");
    result_table *const table = &run.tables[run.table_count++];
    set(table->name, name);
    set(table->heading, heading);
    set(table->title, title);
}

void add_row(const char *format, ...) {
    result_table *const table = latest();
    verify(table->row_count < MAX_ROWS, "too many rows");
    for (size_t column = 0; column < MAX_COLUMNS; column++)
        table->figures[table->row_count][column] = (double)NAN;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(table->rows[table->row_count++], sizeof(label), format, arguments);
    va_end(arguments);
}

/* The number of columns, if it is none of them. */
static size_t column_in(const result_table *table, const char *column) {
    size_t at = 0;
    while (at < table->column_count && strcmp(table->columns[at], column) != 0)
        at++;
    return at;
}

void add_figure(const char *column, double figure) {
    result_table *const table = latest();
    const size_t at = column_in(table, column);
    verify(table->row_count > 0 && at < MAX_COLUMNS, "no room for a figure");
    if (at == table->column_count)
        set(table->columns[table->column_count++], column);
    table->figures[table->row_count - 1][at] = figure;
}

double least_figure(const char *name, const char *column) {
    double least = (double)NAN;
    for (const result_table *table = run.tables; table < run.tables + run.table_count; table++) {
        const size_t at = column_in(table, column);
        if (strcmp(table->name, name) != 0 || at == table->column_count)
            continue;
        for (size_t row = 0; row < table->row_count; row++)
            least = fmin(least, table->figures[row][at]);
    }
    return least;
}

static int widen(int width, const char *text) {
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

void end_table(void) {
    const result_table *const table = latest();
    int first = widen(0, table->heading);
    for (size_t row = 0; row < table->row_count; row++)
        first = widen(first, table->rows[row]);
    printf("\n%s\n%-*s", table->title, first, table->heading);
    for (size_t column = 0; column < table->column_count; column++)
        printf("  %8s", table->columns[column]);
    for (size_t row = 0; row < table->row_count; row++) {
        printf("\n%-*s", first, table->rows[row]);
        for (size_t column = 0; column < table->column_count; column++) {
            const int width = widen(8, table->columns[column]);
            const double figure = table->figures[row][column];
            if (isnan(figure))
                printf("  %*s", width, "-");
            else
                printf("  %*.2f", width, figure);
        }
    }
    putchar('\n');
    fflush(stdout);
}

static void report(const char *what, double figure, target_bound bound, double limit, bool met) {
    verify(run.target_count < MAX_TARGETS, "too many targets");
    result_target *const target = &run.targets[run.target_count++];
    *target = (result_target){.measured = figure, .limit = limit, .bound = bound, .missed = !met};
    set(target->what, what);
}

void report_at_most(const char *what, double figure, double limit) {
    report(what, figure, AT_MOST, limit, figure <= limit);
}

void report_at_least(const char *what, double figure, double limit) {
    report(what, figure, AT_LEAST, limit, figure >= limit);
}

void report_without_target(const char *what, double figure) {
    report(what, figure, NO_BOUND, 0, true);
}

int print_targets(void) {
    int missed = 0;
    if (run.target_count > 0)
        printf("\n%-70s %9s %10s  verdict\n", "Target", "measured", "target");
    for (const result_target *row = run.targets; row < run.targets + run.target_count; row++) {
        printf("%-70s %9.3f", row->what, row->measured);
        if (row->bound != NO_BOUND)
            printf(" %s %7.2f  %s", row->bound == AT_MOST ? "<=" : ">=", row->limit,
                   row->missed ? "MISSED" : "met");
        putchar('\n');
        missed += row->missed;
    }
    return missed;
}
