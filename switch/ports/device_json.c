#include "switch/ports/device_json.h"

static json_t *number_if_known(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : NULL;
}

static json_t *offloads_to_json(struct device_offloads offloads)
{
	return json_pack("[s* s*]", offloads.checksums ? "checksum" : NULL,
			 offloads.segments ? "tso" : NULL);
}

static json_t *errors_to_json(const struct device_errors *errors)
{
	return json_pack("{sI sI sI sI}", "rx_missed", (json_int_t)errors->rx_missed,
			 "rx_no_buffer", (json_int_t)errors->rx_no_buffer, "rx_errors",
			 (json_int_t)errors->rx_errors, "tx_errors", (json_int_t)errors->tx_errors);
}

json_t *device_to_json(const struct device *device, const struct device_info *info)
{
	json_t *received = json_array();

	for (unsigned i = 0; i < device->queue_count; i++)
		json_array_append_new(received,
				      json_integer((json_int_t)device->queues[i]->rx_frames));
	return json_pack("{ss* so* si si so* so* so so so}", "driver",
			 info->driver[0] ? info->driver : NULL, "speed_bps",
			 number_if_known(info->speed_bps), "queues", device->queue_count, "workers",
			 device_count_readers(device), "rx_ring", number_if_known(info->rx_ring),
			 "tx_ring", number_if_known(info->tx_ring), "offloads",
			 offloads_to_json(device->offloads), "queue_rx_frames", received, "errors",
			 errors_to_json(&info->errors));
}
