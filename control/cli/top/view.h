/* A sample of `sumwire top` as text. The sample is borrowed; write errors stay in `out`. No state.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

struct view {
	const char *title;
	const char *note;     /* ends the first line; may be empty */
	size_t width, height; /* both 0 for no limits, which also leaves out what is idle */
};

/* Tables give up their last rows and columns to fit. A line may still be too long, or too many. */
void view_print(FILE *out, const struct view *view, json_t *sample);
