#include "switch/rpc/watch.h"

#include "switch/capture/session.h"
#include "switch/rpc/recording.h"
#include "switch/rpc/watch_request.h"

enum watch_kind {
	WATCH_CAPTURE,
	WATCH_TRACE,
	WATCH_RECORD,
};

struct watch_service {
	struct live *live;
	struct rpc_server *server;
	struct capture_set set; /* the workers' */
	struct recordings recordings;
};

/* One caller's session, for as long as its connection lasts. */
struct subscription {
	struct watch_service *owner;
	struct capture_session *session;
	uint64_t duration_ns;
	bool is_attached;
};

static void attach(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct subscription *subscription = argument;

	if (!subscription->is_attached)
		subscription->session->sink.config.until_ns =
			now_ns + MIN(subscription->duration_ns, TIME_NEVER - now_ns);
	subscription->is_attached = capture_session_attach(
		subscription->session, &subscription->owner->set, fabric, now_ns);
}

static void detach(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct subscription *subscription = argument;

	capture_session_detach(subscription->session, &subscription->owner->set, fabric, now_ns);
}

static void release(void *context)
{
	struct subscription *subscription = context;

	if (subscription->is_attached)
		running_call(live_running(subscription->owner->live), detach, subscription);
	if (subscription->session)
		capture_session_destroy(subscription->session);
	free(subscription);
}

static uint64_t wall_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool subscribe(struct subscription *subscription, const json_t *params, enum watch_kind kind,
		      struct error *err)
{
	struct watch_service *owner = subscription->owner;
	struct watch_request request;

	if (!watch_request_read(live_running(owner->live), params, kind == WATCH_TRACE, &request,
				err))
		return false;
	if (kind == WATCH_RECORD) {
		request.config.kinds |= 1U << RECORD_DROP;
		request.config.nodes = CAPTURE_ALL_NODES;
		request.config.at_edge = true;
	}
	subscription->duration_ns = request.duration_ns;
	subscription->session = capture_session_create(&request.config, rpc_text(params, "filter"),
						       request.buffer_bytes, err);
	if (!subscription->session ||
	    (kind == WATCH_RECORD &&
	     !recordings_start(&owner->recordings, subscription->session, err)))
		return false;
	subscription->session->ring->epoch_ns = wall_clock_ns() - clock_now_ns();
	running_call(live_running(owner->live), attach, subscription);
	if (!subscription->is_attached)
		return error_set(err, "%d captures and traces are running already; end one",
				 CAPTURE_SINKS_MAX);
	return rpc_server_lease(owner->server, subscription->session->fd, release, subscription,
				err);
}

static json_t *start(struct watch_service *service, const json_t *params, enum watch_kind kind,
		     struct error *err)
{
	struct subscription *subscription = calloc(1, sizeof(*subscription));

	if (!subscription)
		return rpc_result(NULL, err);
	subscription->owner = service;
	if (subscribe(subscription, params, kind, err))
		return rpc_result(json_pack("{s:i}", "version", CAPTURE_RING_VERSION), err);
	release(subscription);
	return NULL;
}

static json_t *start_capture(void *context, json_t *params, struct error *err)
{
	return start(context, params, WATCH_CAPTURE, err);
}

static json_t *start_trace(void *context, json_t *params, struct error *err)
{
	return start(context, params, WATCH_TRACE, err);
}

static json_t *start_recording(void *context, json_t *params, struct error *err)
{
	return start(context, params, WATCH_RECORD, err);
}

static json_t *wait_for_worker(void *context, json_t *params UNUSED, struct error *err)
{
	struct watch_service *service = context;

	workers_sync(live_workers(service->live));
	return rpc_result(json_object(), err);
}

// clang-format off
#define SELECTING_PARAMS \
	{"switch", RPC_TEXT, RPC_OPTIONAL}, {"ports", RPC_TEXTS, RPC_OPTIONAL}, \
	{"direction", RPC_TEXT, RPC_OPTIONAL}, {"filter", RPC_TEXT, RPC_OPTIONAL}, \
	{"count", RPC_QUANTITY, RPC_OPTIONAL}, {"duration", RPC_QUANTITY, RPC_OPTIONAL}, \
	{"buffer", RPC_QUANTITY, RPC_OPTIONAL}
// clang-format on

static const struct rpc_method methods[] = {
	{"watch.capture", start_capture,
	 RPC_PARAMS(SELECTING_PARAMS, {"drops", RPC_BOOL, RPC_OPTIONAL},
		    {"snap", RPC_QUANTITY, RPC_OPTIONAL})},
	{"watch.trace", start_trace, RPC_PARAMS(SELECTING_PARAMS)},
	{"watch.record", start_recording,
	 RPC_PARAMS(RPC_OPTION("duration", QUANTITY), RPC_OPTION("buffer", QUANTITY))},
	{"watch.sync", wait_for_worker, NULL},
	{0},
};

struct watch_service *watch_serve(struct live *live, struct rpc_server *server, struct error *err)
{
	struct watch_service *service = malloc(sizeof(*service));

	if (!service) {
		error_format(err, "out of memory");
		return NULL;
	}
	*service = (struct watch_service){.live = live,
					  .server = server,
					  .recordings = {live_running(live), .set = &service->set}};
	if (rpc_server_add(server, methods, service, err))
		return service;
	free(service);
	return NULL;
}

void watch_destroy(struct watch_service *service)
{
	if (service)
		recordings_end(&service->recordings);
	free(service);
}
