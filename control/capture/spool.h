/* Creates a file that is written, and maybe gzipped, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/*
 * "-" is standard output. NULL sets errno. A failure to write shows at a later write, or else at
 * fclose, which waits until all is written.
 */
FILE *capture_spool(const char *path, bool gzipped);

/* Whether a path, or NULL, is "-" or another name for the file or pipe on standard output. */
bool capture_names_output(const char *path);
/* Whether a file of this name is to be gzipped. */
bool capture_names_gzip(const char *path);
