/* The names of a replay case's files that both its recorder and replay know (docs/replay.md). */
#pragma once

#define CASE_PATHS "expected-paths.json"
/* Its interfaces are named "NODE:PORT REASON" or "NODE REASON". */
#define CASE_LAB_DROPS "lab-drops.pcapng"
/* In place of a reason: a link has duplicated the frame. */
#define CASE_DUPLICATED "duplicated"
/* By node: "addresses" and "neighbours", as the methods fdb.list and neighbour.list have them. */
#define CASE_LAB_ADDRESSES "lab-addresses.json"
/* An array of texts: the random faults that the lab had. */
#define CASE_LAB_FAULTS "lab-faults.json"
#define CASE_ACTUAL "actual-output.pcapng"
#define CASE_ACTUAL_PATHS "actual-paths.json"
