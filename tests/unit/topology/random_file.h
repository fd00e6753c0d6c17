/* Seeded topology files that use every key. Those of one `wiring` can be patched into each other.
 */
#pragma once

#include <stdint.h>

/* The caller frees the text. */
char *random_file(uint64_t wiring, uint64_t seed);
