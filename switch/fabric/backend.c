#include "switch/fabric/backend.h"

#include "dataplane/egress/qos.h"

static void expire_pfc(struct fabric_timer *event, uint64_t now_ns)
{
	qos_expire(&CONTAINER_OF(event, struct port_backend, pfc_event)->port, now_ns);
}

static void set_pfc_timer(struct port *port, uint64_t time_ns)
{
	struct port_backend *backend = CONTAINER_OF(port, struct port_backend, port);

	timer_wheel_set(backend->owner->event_queue, &backend->pfc_event.timer, time_ns);
}

bool backend_attach(struct port_backend *backend, struct fabric_node *owner, struct error *err)
{
	backend->owner = owner;
	backend->pfc_event.run = expire_pfc;
	backend->port.pfc = (struct port_pfc){
		.set_timer = set_pfc_timer, .refresh_ns = TIME_NEVER, .expiry_ns = TIME_NEVER};
	return node_attach(&owner->node, &backend->port, err);
}

void backend_detach(struct port_backend *backend, uint64_t now_ns)
{
	node_detach(&backend->owner->node, &backend->port, now_ns);
	backend_schedule(backend, TIME_NEVER);
	set_pfc_timer(&backend->port, TIME_NEVER);
}
