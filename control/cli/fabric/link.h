/* The settings that a link and a port on a device share, as options. */
#pragma once

#include "control/cli/command.h"

bool link_check_setting(const char *key, const char *text, struct error *err);

#define LINK_SETTING(name_, value_, help_) \
	{ \
		.name = (name_), .value = (value_), .help = (help_), .check = link_check_setting \
	}

#define LINK_SETTING_OPTIONS \
	LINK_SETTING("rate", "RATE", "bits per second, such as 1G, or unlimited"), \
		LINK_SETTING("delay", "TIME", "one-way delay, such as 10us"), \
		LINK_SETTING("jitter", "TIME", "extra delay up to this, drawn for each packet"), \
		LINK_SETTING("loss", "PERCENT", "share of packets that are lost, such as 1%"), \
		LINK_SETTING("duplicate", "PERCENT", "share of packets that arrive twice"), \
		LINK_SETTING("mtu", "BYTES", \
			     "drop longer IP packets, unknown to hosts; 0 undoes it"), \
		{.name = "up", .kind = WORD_SET, .help = "pass frames"}, \
	{ \
		.name = "down", .key = "up", .kind = WORD_CLEAR, .help = "drop every frame" \
	}
