#include "switch/ports/ethdev/traits.h"

#include <string.h>

#include "base/macros.h"

static const struct {
	const char *driver;
	unsigned traits;
} drivers[] = {
	{"net_af_packet", TRAIT_BORROWS_INTERFACE},
	{"net_af_xdp", TRAIT_BORROWS_INTERFACE | TRAIT_SHARES_POOL},
	{"net_memif", TRAIT_LOSSLESS},
	{"net_null", TRAIT_LOSSLESS},
	{"net_pcap", TRAIT_LOSSLESS | TRAIT_BORROWS_INTERFACE},
	{"net_vhost", TRAIT_LOSSLESS},
	{"net_virtio", TRAIT_STEERS_FLOWS},
	{"net_virtio_user", TRAIT_LOSSLESS | TRAIT_SHARES_POOL | TRAIT_STEERS_FLOWS},
	{"net_vmxnet3", TRAIT_POWER_OF_2_QUEUES},
};

unsigned ethdev_traits(const char *driver)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (strcmp(drivers[i].driver, driver) == 0)
			return drivers[i].traits;
	return 0;
}
