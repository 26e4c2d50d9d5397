/* A run's results as JSON, with a line for each fact, row and target. */
#include <math.h>

#include "bench.h"

static void put_text(FILE *file, const char *before, const char *text) {
    fprintf(file, "%s\"", before);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == '"' || *c == '\\')
            fprintf(file, "\\u%04x", *c);
        else
            fputc(*c, file);
    fputc('"', file);
}

static void put_number(FILE *file, const char *before, double number) {
    if (isfinite(number))
        fprintf(file, "%s%.6g", before, number);
    else
        fprintf(file, "%snull", before);
}

static void put_table(FILE *file, const result_table *table) {
    put_text(file, ": {\n      \"title\": ", table->title);
    put_text(file, ",\n      \"heading\": ", table->heading);
    fputs(",\n      \"rows\": {", file);
    for (size_t row = 0; row < table->row_count; row++) {
        put_text(file, row ? ",\n        " : "\n        ", table->rows[row]);
        fputs(": {", file);
        for (size_t column = 0; column < table->column_count; column++) {
            put_text(file, column ? ", " : "", table->columns[column]);
            put_number(file, ": ", table->figures[row][column]);
        }
        fputc('}', file);
    }
    fputs("\n      }\n    }", file);
}

static void put_target(FILE *file, const result_target *target) {
    put_text(file, "{\"what\": ", target->what);
    put_number(file, ", \"measured\": ", target->measured);
    if (target->bound != NO_BOUND) {
        put_text(file, ", \"bound\": ", target->bound == AT_MOST ? "at most" : "at least");
        put_number(file, ", \"limit\": ", target->limit);
        put_text(file, ", \"verdict\": ", target->missed ? "MISSED" : "met");
    }
    fputc('}', file);
}

void write_json(const run_results *run, const char *path) {
    FILE *const file = fopen(path, "w");
    verify(file != NULL, "creating the JSON file");
    fputs("{\n  \"machine\": {", file);
    for (size_t i = 0; i < run->fact_count; i++) {
        put_text(file, i ? ",\n    " : "\n    ", run->facts[i].name);
        put_text(file, ": ", run->facts[i].value);
    }
    fputs("\n  },\n  \"tables\": {", file);
    for (size_t i = 0; i < run->table_count; i++) {
        put_text(file, i ? ",\n    " : "\n    ", run->tables[i].name);
        put_table(file, &run->tables[i]);
    }
    fputs("\n  },\n  \"targets\": [", file);
    for (size_t i = 0; i < run->target_count; i++) {
        fputs(i ? ",\n    " : "\n    ", file);
        put_target(file, &run->targets[i]);
    }
    fputs("\n  ]\n}\n", file);
    verify(!ferror(file) && fclose(file) == 0, "writing the JSON file");
}
