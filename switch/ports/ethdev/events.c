#include "switch/ports/ethdev/events.h"

#include <sched.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

static const struct {
	enum rte_eth_event_type event;
	enum ethdev_health health;
} outcomes[] = {
	{RTE_ETH_EVENT_INTR_RESET, ETHDEV_NEEDS_RESET},
	{RTE_ETH_EVENT_INTR_RMV, ETHDEV_GONE},
	{RTE_ETH_EVENT_ERR_RECOVERING, ETHDEV_RECOVERING},
	{RTE_ETH_EVENT_RECOVERY_SUCCESS, ETHDEV_WORKING},
	{RTE_ETH_EVENT_RECOVERY_FAILED, ETHDEV_GONE},
};

void ethdev_events_set(struct ethdev_events *events, enum ethdev_health health)
{
	enum ethdev_health old = events->health;

	while (old != ETHDEV_GONE && !atomic_compare_exchange_weak(&events->health, &old, health))
		continue;
}

static int on_port_event(UNUSED uint16_t id, enum rte_eth_event_type event, void *events,
			 UNUSED void *result)
{
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		if (outcomes[i].event == event)
			ethdev_events_set(events, outcomes[i].health);
	return 0;
}

/* vfio-pci asks for its device back when that is unbound or unplugged, and waits for it. */
static void on_device_event(UNUSED const char *name, enum rte_dev_event_type event, void *events)
{
	if (event == RTE_DEV_EVENT_REMOVE)
		ethdev_events_set(events, ETHDEV_GONE);
}

bool ethdev_events_listen(struct ethdev_events *events, const struct ethdev_claim *claim,
			  struct error *err)
{
	int result = rte_dev_event_callback_register(rte_dev_name(claim->device), on_device_event,
						     events);

	for (size_t i = 0; i < ARRAY_SIZE(outcomes) && result == 0; i++)
		result = rte_eth_dev_callback_register(claim->id, outcomes[i].event, on_port_event,
						       events);
	return result == 0 || error_set(err, "cannot follow its events: %s", rte_strerror(-result));
}

/* DPDK refuses to remove a callback while that runs. */
void ethdev_events_ignore(struct ethdev_events *events, const struct ethdev_claim *claim)
{
	while (rte_dev_event_callback_unregister(rte_dev_name(claim->device), on_device_event,
						 events) == -EAGAIN)
		sched_yield();
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		while (rte_eth_dev_callback_unregister(claim->id, outcomes[i].event, on_port_event,
						       events) == -EAGAIN)
			sched_yield();
}
