/* Runs another program for its output. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

char *output_of(const char *program, const char *first, const char *second) {
    static char output[16384];
    union {
        const char *given[4];
        char *taken[4]; /* posix_spawnp only reads through them */
    } arguments = {{program, first, second, NULL}};
    int ends[2];
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    verify(pipe2(ends, O_CLOEXEC) == 0 && posix_spawn_file_actions_init(&actions) == 0,
           "making a pipe");
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int error = posix_spawnp(&child, program, &actions, NULL, arguments.taken, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    size_t used = 0;
    for (ssize_t got = 0; (got = read(ends[0], output + used, sizeof output - 1 - used)) > 0;)
        used += (size_t)got;
    output[used] = '\0';
    close(ends[0]);
    if (error == ENOENT)
        return NULL;
    int status = -1;
    verify(error == 0 && waitpid(child, &status, 0) == child && status == 0 &&
               used < sizeof output - 1,
           program);
    return output;
}
