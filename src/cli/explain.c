/* Prints a report, for people or as JSON. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/commands.h"

static const char *home_of(const cj_constant_report *constant) {
    return constant->home == CJ_HOME_AUTO ? "none" : cj_home_name(constant->home);
}

static void print_reads(const cj_constant_report *constant) {
    printf("  reads: %s", cj_reads_name(constant->reads));
    if (constant->file)
        printf(" at %s:%zu", constant->file, constant->line);
    if (constant->home == CJ_HOME_CODE)
        puts(", of values that are compiled in");
    else if (constant->constant_loads)
        puts(", by constant loads");
    else if (constant->home == CJ_HOME_PARAMS)
        puts(", by global loads, or by constant loads where the index is uniform and the length "
             "known");
    else if (constant->home == CJ_HOME_BANK && constant->reads == CJ_READS_UNIFORM)
        puts(", by generic loads, which go through the data cache");
    else if (constant->home == CJ_HOME_BANK)
        puts(", by generic loads, which miss the constant cache");
    else
        printf(", by %s loads\n", home_of(constant));
}

/* Takes the first of `*lines`, and gives its length without the newline. */
static size_t take_line(const char **lines) {
    const size_t length = strcspn(*lines, "\n");
    *lines += length + ((*lines)[length] != '\0');
    return length;
}

static void print_warnings(const char *warnings) {
    if (*warnings)
        puts("\nWarnings:");
    while (*warnings) {
        const char *const line = warnings;
        printf("  %.*s\n", (int)take_line(&warnings), line);
    }
}

static void print_report(const cj_report *report) {
    printf("kernel %s, for %s, assembled by %s\n", report->kernel, report->arch, report->assembler);
    printf("%zu bytes of bank, %zu bytes of parameters\n", report->bank_bytes, report->param_bytes);
    printf("%zu registers, %zu bytes of stack, %zu of spill stores, %zu of spill loads\n",
           report->registers, report->stack_bytes, report->spill_store_bytes,
           report->spill_load_bytes);
    if (report->any_length)
        puts("This is the any-length variant.");
    if (report->stays_exact)
        printf("It stays exact under adaptive sizing: %s.\n", report->stays_exact);
    if (report->unmerged)
        printf("A batch of it runs item by item: %s.\n", report->unmerged);
    if (report->constant_count == 0)
        puts("\nIt uses no constants.");
    for (size_t i = 0; i < report->constant_count; i++) {
        const cj_constant_report *const constant = &report->constants[i];
        printf("\n%s: %zu x %zu = %zu bytes\n", constant->name, constant->count,
               constant->element_bytes, constant->bytes);
        if (constant->rows > 0)
            printf("  rows: %zu\n", constant->rows);
        printf("  home: %s, because %s\n", home_of(constant), constant->reason);
        if (constant->reads != CJ_READS_UNUSED)
            print_reads(constant);
        if (constant->checked)
            puts("  checked: each read is compared with its bounds");
        if (*constant->declaration)
            printf("  declaration: %s\n", constant->declaration);
    }
    print_warnings(report->warnings);
}

static void print_string(const char *text, size_t length) {
    putchar('"');
    for (const char *at = text; at < text + length; at++)
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ')
            printf("\\u%04x", (unsigned)*at);
        else
            putchar(*at);
    putchar('"');
}

static void print_field(const char *key, const char *value, const char *after) {
    printf("\"%s\": ", key);
    print_string(value, strlen(value));
    fputs(after, stdout);
}

/* As an array, with a string for each. */
static void print_lines(const char *key, const char *lines, const char *after) {
    printf("\"%s\": [", key);
    while (*lines) {
        const char *const line = lines;
        print_string(line, take_line(&lines));
        fputs(*lines ? ", " : "", stdout);
    }
    printf("]%s", after);
}

static void print_number(const char *key, size_t value, const char *after) {
    printf("\"%s\": %zu%s", key, value, after);
}

static void print_report_json(const cj_report *report) {
    fputs("{\n  ", stdout);
    print_field("kernel", report->kernel, ",\n  ");
    print_field("arch", report->arch, ",\n  ");
    print_field("assembler", report->assembler, ",\n  ");
    print_number("bank_bytes", report->bank_bytes, ",\n  ");
    print_number("param_bytes", report->param_bytes, ",\n  ");
    print_number("registers", report->registers, ",\n  ");
    print_number("stack_bytes", report->stack_bytes, ",\n  ");
    print_number("spill_store_bytes", report->spill_store_bytes, ",\n  ");
    print_number("spill_load_bytes", report->spill_load_bytes, ",\n  ");
    printf("\"any_length\": %s,\n  ", report->any_length ? "true" : "false");
    print_field("stays_exact", report->stays_exact ? report->stays_exact : "", ",\n  ");
    print_field("unmerged", report->unmerged ? report->unmerged : "", ",\n  ");
    print_lines("warnings", report->warnings, ",\n  ");
    fputs("\"constants\": [", stdout);
    for (size_t i = 0; i < report->constant_count; i++) {
        const cj_constant_report *const constant = &report->constants[i];
        printf("%s\n    {", i > 0 ? "," : "");
        print_field("name", constant->name, ", ");
        printf("\"count\": %zu, \"element_bytes\": %zu, \"bytes\": %zu, ", constant->count,
               constant->element_bytes, constant->bytes);
        print_field("home", home_of(constant), ", ");
        print_field("reads", cj_reads_name(constant->reads), ", ");
        printf("\"constant_loads\": %s, ", constant->constant_loads ? "true" : "false");
        printf("\"checked\": %s, ", constant->checked ? "true" : "false");
        print_field("file", constant->file ? constant->file : "", ", ");
        print_number("line", constant->line, ", ");
        printf("\"rows\": %zu, ", constant->rows);
        print_field("reason", constant->reason, ", ");
        print_field("declaration", constant->declaration, "}");
    }
    puts("\n  ]\n}");
}

static int print_output(const cj_report *report, output chosen) {
    if (chosen == OUTPUT_CUBIN && !report->cubin)
        return fault("there is no cubin, as the driver assembles this kernel; use --emit ptx");
    if (chosen == OUTPUT_CUBIN && isatty(STDOUT_FILENO))
        return wrong_usage("a cubin is not text; redirect it to a file");
    if (chosen == OUTPUT_CUBIN)
        fwrite(report->cubin, 1, report->cubin_bytes, stdout);
    else if (chosen == OUTPUT_TEXT)
        print_report(report);
    else if (chosen == OUTPUT_JSON)
        print_report_json(report);
    else
        fputs(chosen == OUTPUT_PTX ? report->ptx : report->source, stdout);
    return EXIT_DONE;
}

static int explain(const options *given) {
    bool several = given->arch_count > 1;
    for (size_t i = 0; i < given->constant_count; i++)
        several |= given->lasts[i] != given->constants[i].count;
    if (several)
        return wrong_usage("explain takes one --arch, and no range of lengths");
    target opened;
    cj_report *report = NULL;
    int exit_status = open_target(given, given->archs[0], &opened);
    if (exit_status == EXIT_DONE) {
        const cj_status status =
            cj_explain(opened.kernel, given->constants, given->constant_count, &report);
        exit_status =
            status == CJ_OK ? print_output(report, given->output) : target_fault(&opened, status);
    }
    cj_report_destroy(report);
    close_target(&opened);
    return exit_status;
}

int run_explain(int argc, char **argv) {
    return run_with_options(argc, argv, explain);
}
