#include "dataplane/node.h"

bool groups_init(struct node *node UNUSED)
{
	return true;
}
void groups_free(struct node *node UNUSED)
{
}
enum groups_verdict groups_narrow(struct node *node UNUSED, struct port *in UNUSED,
				  struct rte_mbuf *frame UNUSED,
				  const struct route_table *routes UNUSED,
				  struct port_set *ports UNUSED, uint64_t now_ns UNUSED)
{
	return GROUPS_FLOOD;
}
void groups_configure(struct node *node UNUSED, uint64_t now_ns UNUSED)
{
}
void groups_forget_port(struct node *node UNUSED, const struct port *port UNUSED,
			bool removed UNUSED)
{
}
void groups_expire(struct node *node UNUSED, uint64_t now_ns UNUSED)
{
}
