/*
 * In a fabric of thousands of links, a link and its frames have left the cache by the time that its
 * turn comes again. The agenda knows whose turn is next, so they can be fetched while others are
 * served. It changes nothing. Private to the fabric.
 */
#pragma once

#include "switch/link.h"

#define FORESIGHT_LINKS_MIN 256 /* fewer stay in the cache */

/* Before each task is run. */
void foresight_fetch(const struct calendar *agenda, const struct link *links, uint32_t link_count);
