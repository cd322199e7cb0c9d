#include <stdio.h>

#include "cli/cli.h"

int main(int count, char **arguments) {
    options given = parse_options(count, arguments);
    int status = given.command->run(&given);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output");
    return status;
}
