/*
 * An EAL plug-in that raises the reset event of each device whose name is written to /run/reset, as
 * a VF's driver does when its PF is reset. No NIC that QEMU emulates raises it.
 */

#include <pthread.h>
#include <stdio.h>

/* These are for drivers, whose headers Debian does not ship. */
#define RTE_ETH_EVENT_INTR_RESET 3
struct rte_eth_dev *rte_eth_dev_allocated(const char *name);
int rte_eth_dev_callback_process(struct rte_eth_dev *device, int event, void *result);

static void *raise_events(void *unused)
{
	char name[64];

	for (FILE *fifo; (fifo = fopen("/run/reset", "r")); fclose(fifo))
		if (fscanf(fifo, "%63s", name) == 1)
			rte_eth_dev_callback_process(rte_eth_dev_allocated(name),
						     RTE_ETH_EVENT_INTR_RESET, NULL);
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, raise_events, NULL);
}
