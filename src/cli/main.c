#include <constjit.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

static int run(int argc, char **argv) {
    if (argc < 1)
        return wrong_usage("give a command: explain, compile, cache or doctor");
    if (strcmp(argv[0], "explain") == 0)
        return run_explain(argc, argv);
    if (strcmp(argv[0], "compile") == 0)
        return run_compile(argc, argv);
    if (strcmp(argv[0], "cache") == 0)
        return run_cache(argc, argv);
    if (strcmp(argv[0], "doctor") == 0)
        return run_doctor(argc, argv);
    if (strcmp(argv[0], "--version") == 0)
        printf("constjit %s\n", cj_version());
    else if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
             strcmp(argv[0], "help") == 0)
        print_usage();
    else
        return wrong_usage("no command \"%s\"; there are explain, compile, cache and doctor",
                           argv[0]);
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    const int status = run(argc - 1, argv + 1);
    return fflush(stdout) == 0 && !ferror(stdout) ? status : fault("could not write the output");
}
