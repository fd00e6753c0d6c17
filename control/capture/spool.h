/* Creates a file that is written, and maybe gzipped, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/*
 * "-" is standard output. NULL sets errno. A failure to write shows at a later write, or else at
 * fclose, which waits until all is written.
 */
FILE *capture_spool(const char *path, bool gzipped);
