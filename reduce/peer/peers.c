#include "reduce/peer/peers.h"

#include <stdlib.h>

#include "base/clock.h"

struct peers {
	bool asked;
};

struct peers *peers_create(const struct peers_config *config UNUSED,
			   const struct member_io *io UNUSED, struct error *err UNUSED)
{
	return calloc(1, sizeof(struct peers));
}
void peers_destroy(struct peers *peers)
{
	free(peers);
}
void peers_submit(struct peers *peers, struct collective *collective UNUSED, uint64_t now_ns UNUSED)
{
	peers->asked = true;
}
void peers_receive(struct peers *peers UNUSED, const void *datagram UNUSED, size_t length UNUSED,
		   unsigned marks UNUSED, uint64_t now_ns UNUSED)
{
}
bool peers_send(struct peers *peers UNUSED, uint64_t now_ns UNUSED)
{
	return true;
}
uint64_t peers_deadline(const struct peers *peers UNUSED)
{
	return TIME_NEVER;
}
bool peers_are_settled(const struct peers *peers UNUSED)
{
	return true;
}
enum wire_fault peers_fault(const struct peers *peers, struct error *why)
{
	error_format(why, "there is no host-to-host transport");
	return peers->asked ? WIRE_FAULT_LOCAL : WIRE_FAULT_NONE;
}
uint64_t peers_progress_ns(const struct peers *peers UNUSED)
{
	return 0;
}
void peers_explain_stall(const struct peers *peers, struct error *why)
{
	peers_fault(peers, why);
}
struct peers_stats peers_stats(const struct peers *peers UNUSED)
{
	return (struct peers_stats){0};
}
