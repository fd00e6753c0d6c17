/* Precompiled, since they bring in all the intrinsics, which take longer than a source file. */
#include <rte_config.h>

#include <rte_cycles.h>
#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
