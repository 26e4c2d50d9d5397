/* The hardware and the versions that a run's figures belong to. */
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#ifdef __clang__
#define COMPILER "Clang " __clang_version__
#else
#define COMPILER "GCC " __VERSION__
#endif

/* The value on the file's first line that starts with `key`. The buffer is reused. */
static const char *look_up(const char *path, const char *key) {
    static char line[256];
    FILE *const file = fopen(path, "r");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    if (file)
        fclose(file);
    if (!found)
        return "unknown";
    char *const value = line + strlen(key) + strspn(line + strlen(key), " \t:=\"");
    value[strcspn(value, "\"\n")] = '\0';
    return value;
}

static void describe_cuda(void) {
    cj_engine_info gpu = {.struct_size = sizeof gpu};
    cj_library_info driver = {.struct_size = sizeof driver};
    cj_library_info nvrtc = driver;
    check(cj_engine_get_info(engine, &gpu));
    check(cj_library_get_info(CJ_LIBRARY_DRIVER, &driver));
    check(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    /* The driver's release is in the name of its file. */
    char *const file = realpath(driver.path, NULL);
    add_fact("GPU", "%s (%s)", gpu.device_name, gpu.arch);
    add_fact("Driver", "%s, for CUDA %d.%d", basename(file ? file : driver.path), driver.major,
             driver.minor);
    add_fact("NVRTC", "%d.%d", nvrtc.major, nvrtc.minor);
    free(file);
}

void describe_machine(void) {
    char date[16] = "";
    struct tm today;
    struct utsname system;
    strftime(date, sizeof date, "%Y-%m-%d", gmtime_r(&(time_t){time(NULL)}, &today));
    verify(uname(&system) == 0, "asking for the system's name");
    add_fact("Date", "%s", date);
    add_fact("constjit", "%s, built with %s", cj_version(), COMPILER);
    describe_cuda();
    add_fact("CPU", "%s, %ld cores", look_up("/proc/cpuinfo", "model name"),
             sysconf(_SC_NPROCESSORS_ONLN));
    add_fact("System", "%s, %s %.*s, %s", look_up("/etc/os-release", "PRETTY_NAME"), system.sysname,
             (int)strcspn(system.release, "-"), system.release, system.machine);
}
