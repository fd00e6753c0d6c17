#include "switch/ports/ethdev/claim.h"

#include <limits.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "base/text.h"
#include "switch/dpdk/eal.h"

/* The first port of the device that `devargs` names, or RTE_MAX_ETHPORTS. */
static uint16_t find_id(const char *devargs)
{
	uint16_t first = RTE_MAX_ETHPORTS, id;
	struct rte_dev_iterator iterator;

	RTE_ETH_FOREACH_MATCHING_DEV(id, devargs, &iterator)
		first = MIN(first, id);
	return first;
}

static bool explain_pci_failure(const char *devargs, struct error *err)
{
	int length = (int)strcspn(devargs, ",");
	char path[PATH_MAX], link[PATH_MAX] = "";
	const char *driver;

	text_format(path, sizeof(path), "/sys/bus/pci/devices/%.*s", length, devargs);
	if (access(path, F_OK) != 0)
		return error_set(err, "this machine has no PCI device %.*s; `lspci -D` lists them",
				 length, devargs);
	if (!eal_has_user_arguments())
		return error_set(
			err,
			"a PCI device needs hugepages, and the daemon has no EAL arguments; "
			"start it as in `sumwired FILE -- -l 1 -a %.*s`",
			length, devargs);
	text_format(path, sizeof(path), "/sys/bus/pci/devices/%.*s/driver", length, devargs);
	driver = readlink(path, link, sizeof(link) - 1) > 0 ? strrchr(link, '/') + 1 : "no driver";
	if (strcmp(driver, "vfio-pci") != 0 && !strstr(driver, "uio") && !strstr(driver, "mlx"))
		return error_set(err,
				 "the device is bound to %.40s; run `dpdk-devbind.py -b vfio-pci "
				 "%.*s`, or use its kernel interface with iface:NAME",
				 driver, length, devargs);
	return error_set(err, "DPDK cannot probe the device; check that no other process has it, "
			      "that its DPDK driver is installed and its arguments are right (the "
			      "daemon's log has DPDK's words)");
}

static bool probe(const struct ethdev_options *options, struct error *err)
{
	if (options->is_pci && !eal_has_user_arguments())
		return explain_pci_failure(options->devargs, err);
	if (rte_dev_probe(options->devargs) == 0)
		return true;
	if (options->is_pci)
		return explain_pci_failure(options->devargs, err);
	return error_set(err, "DPDK cannot probe the device; check the driver's name and "
			      "arguments (the daemon's log has its words)");
}

bool ethdev_claim(struct ethdev_claim *claim, const struct ethdev_options *options,
		  struct error *err)
{
	struct rte_eth_dev_owner owner = {.name = "sumwired"};
	struct rte_eth_dev_info info;

	*claim = (struct ethdev_claim){.id = find_id(options->devargs)};
	if (claim->id == RTE_MAX_ETHPORTS) {
		if (!probe(options, err))
			return false;
		claim->probed = true;
		claim->id = find_id(options->devargs);
	}
	if (claim->id == RTE_MAX_ETHPORTS || rte_eth_dev_info_get(claim->id, &info) != 0)
		return error_set(err, "the device has no Ethernet port");
	if (rte_eth_dev_owner_new(&owner.id) != 0 || rte_eth_dev_owner_set(claim->id, &owner) != 0)
		return error_set(err, "another port has this device; delete that one first");
	claim->owner = owner.id;
	claim->device = info.device;
	return true;
}

void ethdev_release(const struct ethdev_claim *claim, bool removes)
{
	rte_eth_allmulticast_disable(claim->id);
	rte_eth_promiscuous_disable(claim->id);
	rte_eth_dev_stop(claim->id);
	rte_eth_dev_owner_unset(claim->id, claim->owner);
	if (claim->probed || removes) {
		rte_eth_dev_close(claim->id);
		rte_dev_remove(claim->device);
	}
}
