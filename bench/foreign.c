/* The parts that are programs of their own, in other languages. Each line that they print is one
 * call from results.h, with tabs between its fields:
 *
 *     fact NAME VALUE      table NAME HEADING TITLE      row NAME
 *     figure COLUMN VALUE      end      at-most WHAT FIGURE LIMIT      at-least WHAT FIGURE LIMIT
 */
#include "bench.h"

#ifndef BUILD_DIR
#define BUILD_DIR "."
#define SOURCE_DIR "."
#endif

static void take_line(char *line) {
    const char *fields[4];
    for (size_t i = 0; i < 4; i++)
        fields[i] = line ? strsep(&line, "\t") : "";
    if (strcmp(fields[0], "fact") == 0)
        add_fact(fields[1], "%s", fields[2]);
    else if (strcmp(fields[0], "table") == 0)
        begin_table(fields[1], fields[2], fields[3]);
    else if (strcmp(fields[0], "row") == 0)
        add_row("%s", fields[1]);
    else if (strcmp(fields[0], "figure") == 0)
        add_figure(fields[1], strtod(fields[2], NULL));
    else if (strcmp(fields[0], "end") == 0)
        end_table();
    else if (strcmp(fields[0], "at-most") == 0)
        report_at_most(fields[1], strtod(fields[2], NULL), strtod(fields[3], NULL));
    else if (strcmp(fields[0], "at-least") == 0)
        report_at_least(fields[1], strtod(fields[2], NULL), strtod(fields[3], NULL));
    else if (*fields[0])
        puts(fields[0]);
}

/* False if there is no such program. */
static bool take_results(const char *program, const char *argument) {
    char *output = output_of(program, argument, NULL);
    if (!output)
        return false;
    while (output)
        take_line(strsep(&output, "\n"));
    return true;
}

void bench_layer(void) {
    if (!take_results(BUILD_DIR "/bench/layer", NULL))
        add_fact("C++ layer", "skipped, as bench/layer was not built");
}

static void run_script(const char *what, const char *script) {
    const char *const chosen = getenv("PYTHON");
    const char *const python = chosen && *chosen ? chosen : "python3";
    putchar('\n');
    if (!take_results(python, script))
        add_fact(what, "skipped, as %s is not installed", python);
}

void bench_cupy(void) {
    run_script("CuPy", SOURCE_DIR "/bench/with_cupy.py");
}

void bench_python(void) {
    run_script("Python package", SOURCE_DIR "/bench/with_python.py");
}
