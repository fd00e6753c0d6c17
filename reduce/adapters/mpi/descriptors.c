#include "reduce/adapters/mpi/descriptors.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/macros.h"

#define DESCRIPTORS_PER_TREE 6
#define TREES_MAX 1024 /* libsumwire's limit for a process */

static atomic_long open_count, reserved_count;

void descriptors_count_trees(int change)
{
	open_count += change;
}

bool descriptors_can_open(void)
{
	return open_count * DESCRIPTORS_PER_TREE < sysconf(_SC_OPEN_MAX) / 2 &&
	       open_count + reserved_count < TREES_MAX;
}

bool descriptors_reserve(void)
{
	long room = MIN(sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_TREE, TREES_MAX) / 4;

	if (reserved_count++ < room && descriptors_can_open())
		return true;
	descriptors_unreserve();
	return false;
}

void descriptors_unreserve(void)
{
	reserved_count--;
}
