/* A device as port.list shows it (docs/control.md). The control thread calls it. */
#pragma once

#include <jansson.h>

#include "switch/ports/device.h"

json_t *device_to_json(const struct device *device, const struct device_info *info);
