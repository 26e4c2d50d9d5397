/* A report, for people or as JSON. */
#ifndef CJ_CLI_REPORT_H
#define CJ_CLI_REPORT_H

#include <constjit.h>

void print_report(const cj_report *report);
void print_report_json(const cj_report *report);

#endif
