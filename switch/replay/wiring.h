/* Decides by which port a captured frame enters the fabric, if by any (docs/replay.md). */
#pragma once

#include "switch/replay/inputs.h"
#include "switch/replay/ports.h"

#define WIRING_SOURCE_PORTS 256

struct wiring;

/* All is borrowed. */
struct wiring *wiring_create(struct ports *ports, const struct inputs *inputs, struct tally *tally);
void wiring_destroy(struct wiring *wiring);

/* Gives ports to the interfaces that the captures have declared so far. */
bool wiring_connect(struct wiring *wiring, struct error *err);

/* Sets `port`, to NULL if the frame is no input. It adds the port if need be, and only once. */
bool wiring_place(struct wiring *wiring, const struct input *input, struct replay_port **port,
		  struct error *err);
