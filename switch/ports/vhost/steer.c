#include "switch/ports/vhost/steer.h"

#include "base/rng.h"
#include "dataplane/packet/parse.h"

/* The metadata's flow hash would not do: a switch with no links leaves it out. */
unsigned steer_frame(const struct rte_mbuf *frame, unsigned count)
{
	struct net_headers headers;
	const void *found = NULL;
	uint32_t ports = 0, copy;

	if (!frame_parse(frame, &headers))
		return 0;
	if (!headers.fragment &&
	    (headers.protocol == IPPROTO_TCP || headers.protocol == IPPROTO_UDP))
		found = frame_read_transport(frame, &headers, 0, sizeof(copy), &copy);
	if (found)
		memcpy(&ports, found, sizeof(ports));
	return hash_add(hash_mix(headers.addresses), ports) % count;
}
