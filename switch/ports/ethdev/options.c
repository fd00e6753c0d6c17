#include "switch/ports/ethdev/options.h"

#include <rte_bitops.h>
#include <rte_pci.h>

#include "base/text.h"
#include "base/units.h"
#include "switch/ports/device.h"

/* A burst, and a TSO frame in buffers of the smallest MTU, fit the shortest ring twice. */
#define RING_MIN 256
#define RING_MAX 32768

static const struct ethdev_options defaults = {.max_queues = DEVICE_QUEUES_MAX, .offloads = true};

static bool parse_number(const char *text, uint16_t min, uint16_t max, uint16_t *number,
			 struct error *err)
{
	uint64_t count;

	if (!units_parse_count(text, min, max, &count, err))
		return false;
	*number = count;
	return true;
}

static bool parse_ring(const char *text, uint16_t *size, struct error *err)
{
	return parse_number(text, RING_MIN, RING_MAX, size, err) &&
	       (rte_is_power_of_2(*size) ||
		error_set(err, "%u is no power of 2; try %u", *size, rte_align32pow2(*size)));
}

/* The value of KEY=VALUE, or NULL for another key. */
static const char *value_of(const char *argument, const char *key)
{
	size_t length = strcspn(argument, "=");

	if (length != strlen(key) || strncmp(argument, key, length) != 0)
		return NULL;
	return argument + length + (argument[length] == '=');
}

static bool parse_argument(const char *argument, struct ethdev_options *options, struct error *err)
{
	size_t used = strlen(options->devargs);
	const char *value;

	if ((value = value_of(argument, "rx_ring")))
		return parse_ring(value, &options->rx_ring, err);
	if ((value = value_of(argument, "tx_ring")))
		return parse_ring(value, &options->tx_ring, err);
	if ((value = value_of(argument, "max_queues")))
		return parse_number(value, 1, DEVICE_QUEUES_MAX, &options->max_queues, err);
	if ((value = value_of(argument, "offloads")))
		return units_parse_bool(value, &options->offloads, err);
	text_format(options->devargs + used, sizeof(options->devargs) - used, ",%s", argument);
	return true;
}

/* DPDK probes a PCI device only by its long name, in lower case. */
static void parse_device(const char *name, struct ethdev_options *options)
{
	const char *address = strncmp(name, "pci:", strlen("pci:")) ? name : name + strlen("pci:");
	struct rte_pci_addr parsed;

	options->is_pci = rte_pci_addr_parse(address, &parsed) == 0;
	if (options->is_pci)
		rte_pci_device_name(&parsed, options->devargs, sizeof(options->devargs));
	else
		text_format(options->devargs, sizeof(options->devargs), "%s", name);
}

bool ethdev_options_parse(const char *target, struct ethdev_options *options, struct error *err)
{
	char copy[PORT_SPEC_SIZE], *rest = copy;

	*options = defaults;
	text_format(copy, sizeof(copy), "%s", target);
	parse_device(strsep(&rest, ","), options);
	for (const char *argument; (argument = strsep(&rest, ","));)
		if (!parse_argument(argument, options, err))
			return error_wrap(err, "%.*s", (int)strcspn(argument, "="), argument);
	return true;
}

bool ethdev_same_devargs(const char *target, const char *other)
{
	struct ethdev_options one, two;
	struct error ignored;

	return ethdev_options_parse(target, &one, &ignored) &&
	       ethdev_options_parse(other, &two, &ignored) && strcmp(one.devargs, two.devargs) == 0;
}

uint32_t ethdev_ring_buffers(const char *target, unsigned worker_count)
{
	struct ethdev_options options;
	struct error ignored;

	if (!ethdev_options_parse(target, &options, &ignored))
		options = defaults;
	return MIN(options.max_queues, worker_count) *
	       ((options.rx_ring ?: ETHDEV_RX_RING) + (options.tx_ring ?: ETHDEV_TX_RING));
}
