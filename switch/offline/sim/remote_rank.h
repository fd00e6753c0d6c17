/* A simulated rank's window and calls in a pattern of messages or remote memory. One thread. */
#pragma once

#include "switch/offline/sim/round.h"

/* For the traffic's present case. */
bool remote_rank_prepare(struct sim_rank *rank, struct error *err);
/* For its new round. Returns whether it makes calls, which one that is only a target does not. */
bool remote_rank_start(struct sim_rank *rank);
/* Checks what other ranks have done to its window. */
void remote_rank_end(struct sim_rank *rank);
