/*
 * How many trees a process may have. Each takes descriptors, which MPI and the program need too and
 * have nothing to fall back to. Open trees get half of the limit, and a quarter more can be
 * reserved for communicators that have not been used yet. Any thread.
 */
#pragma once

#include <stdbool.h>

/* Trees have been opened, or if `change` is negative closed. */
void descriptors_count_trees(int change);
bool descriptors_can_open(void);

/* For one tree. False if there is no room. */
bool descriptors_reserve(void);
void descriptors_unreserve(void);
