/* A simulated rank's calls. Its job owns it. One thread. */
#pragma once

#include "switch/offline/sim/round.h"

/* Follows the traffic to its present case. */
bool sim_rank_prepare(struct sim_rank *rank, const struct perf_traffic *traffic, uint32_t index,
		      struct error *err);
void sim_rank_start(struct sim_rank *rank, struct round *round);
/* Once all ranks' calls are over. */
void sim_rank_end(struct sim_rank *rank);
/* Resubmits the idle calls. That cannot be done from within a completion callback. */
void round_continue(struct round *round);
void sim_rank_free(struct sim_rank *rank);
