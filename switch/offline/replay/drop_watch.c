#include "switch/offline/replay/drop_watch.h"

bool drop_watch_start(struct drop_watch *watch, uint64_t now_ns, struct error *err)
{
	const struct capture_config config = {
		.kinds = 1U << RECORD_DROP,
		.nodes = CAPTURE_ALL_NODES,
		.snap_bytes = CAPTURE_IDENTITY_BYTES,
		.count = UINT64_MAX,
		.until_ns = TIME_NEVER,
	};

	watch->session = capture_session_create(&config, NULL, CAPTURE_SESSION_RING_DEFAULT, err);
	return watch->session &&
	       capture_session_attach(watch->session, &watch->set, watch->fabric, now_ns);
}

static void tell(const struct drop_watch *watch, const struct capture_record *record,
		 uint64_t time_ns)
{
	const struct capture_point *point = &watch->session->ring->places[record->place];
	const struct capture_packet packet = {
		.length = record->length, .captured = record->captured, .bytes = record->bytes};
	struct capture_identity identity = capture_identify(&packet);
	char place[2 * NAME_SIZE];
	uint32_t segment = 0;

	snprintf(place, sizeof(place), "%s%s%s", point->node, *point->port ? ":" : "", point->port);
	do
		expect_drop(watch->expectation, identity, time_ns, drop_label(record->reason)->name,
			    place);
	while (capture_identify_segment(&packet, watch->mtu, ++segment, &identity));
}

void drop_watch_collect(struct drop_watch *watch, uint64_t offset_ns)
{
	const struct capture_record *record;

	while (watch->session && (record = capture_ring_peek(watch->session->ring))) {
		tell(watch, record, record->time_ns + offset_ns);
		capture_ring_pop(watch->session->ring, record);
	}
}

void drop_watch_stop(struct drop_watch *watch, uint64_t now_ns)
{
	if (!watch->session)
		return;
	capture_session_detach(watch->session, &watch->set, watch->fabric, now_ns);
	capture_session_destroy(watch->session);
	watch->session = NULL;
}
