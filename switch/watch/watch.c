#include "switch/watch/watch.h"

struct watchers *watchers_serve(struct event_base *loop UNUSED, struct live *live,
				struct rpc_server *server UNUSED, struct error *err UNUSED)
{
	return (struct watchers *)live;
}

void watchers_destroy(struct watchers *watchers UNUSED)
{
}
