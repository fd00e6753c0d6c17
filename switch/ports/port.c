#include "switch/ports/port.h"

bool port_refuse_mtu(const struct live_port *port, uint32_t mtu, struct error *err)
{
	uint32_t overhead = fabric_tunnel_mtu(0);
	const struct error remedy = *err;
	char other[64] = "";

	if (mtu >= WIRE_MTU_MIN + overhead)
		snprintf(other, sizeof(other), ", or give the topology \"mtu: %u\"",
			 mtu - overhead);
	return error_set(
		err,
		"its MTU is %u, and a link between daemons needs %u, the fabric's plus %u; "
		"%.100s%s",
		mtu, port->mtu, overhead, remedy.text, other);
}
