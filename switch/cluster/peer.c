#include "switch/cluster/peer.h"

#include <string.h>

#include "base/text.h"
#include "control/topology/fields.h"
#include "control/topology/fingerprint.h"
#include "dataplane/api/fib.h"
#include "dataplane/api/tree.h"
#include "switch/rpc/common.h"

/* Messages are raw structs, so the machines must agree on their layout. */
json_t *peer_list_traits(const struct cluster *cluster)
{
	json_t *fingerprint = topology_fingerprint(state_loaded(cluster->state));
	json_t *traits =
		json_pack("[s, s, o]", "version=" SUMWIRE_VERSION,
			  __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "byte order=little-endian"
								    : "byte order=big-endian",
			  json_sprintf("build=%zu.%zu.%zu.%zu.%zu.%zu", sizeof(struct node_command),
				       sizeof(struct node_event), sizeof(struct tree_layout),
				       sizeof(struct tree_engine), sizeof(struct settings),
				       sizeof(struct fib)));
	const char *key;
	json_t *value;

	json_object_foreach(fingerprint, key, value)
		traits = value_append(traits, json_sprintf("%s=%s", key, json_string_value(value)));
	if (!fingerprint)
		traits = value_append(traits, NULL);
	json_decref(fingerprint);
	return traits;
}

void peer_note_connected(struct peer *peer, json_int_t process)
{
	bool restarted = peer->process && peer->process != process;

	peer->connected = true;
	peer->cause.text[0] = '\0';
	peer->process = process;
	peer->restarts += restarted;
	running_log(peer->cluster->running, LOG_KIND_DAEMON, peer_name(peer),
		    "daemon %s is connected%s", peer_name(peer),
		    restarted ? ", and has restarted" : "");
}

void peer_note_lost(struct peer *peer, const char *cause)
{
	struct error clean;

	error_format(&clean, "%s", cause);
	text_sanitize(clean.text);
	if (strcmp(peer->cause.text, clean.text) != 0)
		running_log(peer->cluster->running, LOG_KIND_DAEMON, peer_name(peer),
			    "daemon %s is unreachable: %s", peer_name(peer), clean.text);
	peer->connected = false;
	peer->cause = clean;
}

static void announce_links(struct fabric *fabric, void *argument UNUSED, uint64_t now_ns)
{
	fabric_announce_links(fabric, now_ns);
}

void peer_announce_links(struct cluster *cluster)
{
	running_call(cluster->running, announce_links, NULL);
}
