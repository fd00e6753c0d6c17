#include "control/lab/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/lab/directory.h"
#include "control/lab/interfaces.h"
#include "control/lab/names.h"
#include "control/lab/namespaces.h"
#include "control/topology/tenant.h"
#include "control/topology/vlan.h"

/* Below the kernel's ephemeral ports. */
#define JOB_PORT_FIRST 20000
#define JOB_PORT_COUNT 10000

struct lab_hosts {
	char directory[PATH_MAX];
	char name[NAME_SIZE];
	char id[LAB_ID_SIZE];
	int lock;
	const char *metrics_url;
	struct topology *topology; /* a copy of the one that the hosts follow */
	uint32_t next_job;
	uint32_t first_node, count;
	struct lab_namespaces namespaces;
	char *vhost_paths[LAB_HOSTS_MAX]; /* by rank */
};

static const struct topology_node *host_of(const struct lab_hosts *hosts, uint32_t rank)
{
	return &hosts->topology->nodes[hosts->first_node + rank];
}

static bool place(struct lab_hosts *hosts, const char *directory, struct error *err)
{
	if (!realpath(directory, hosts->directory))
		return error_set(err, "lab directory %s: %m", directory);
	lab_folder_name(hosts->directory, hosts->name);
	for (uint32_t rank = 0; rank < hosts->count; rank++) {
		char path[PATH_MAX];

		if (!lab_socket_path(hosts->directory, host_of(hosts, rank)->name, ".vhost", path,
				     err))
			return false;
		hosts->vhost_paths[rank] = strdup(path);
		if (!hosts->vhost_paths[rank])
			return error_set(err, "creating the hosts: out of memory");
	}
	lab_id_draw(hosts->id);
	hosts->lock = lab_lock_take(hosts->directory, hosts->id, err);
	return hosts->lock >= 0;
}

struct lab_hosts *lab_hosts_create(const char *directory, const struct topology *topology,
				   struct error *err)
{
	struct lab_hosts *hosts;

	if (!lab_size_check(topology, err) || !lab_names_check(topology, err)) {
		error_prepend(err, "the topology");
		return NULL;
	}
	hosts = calloc(1, sizeof(*hosts));
	if (!hosts || !(hosts->topology = topology_copy(topology))) {
		free(hosts);
		error_format(err, "creating the hosts: out of memory");
		return NULL;
	}
	hosts->lock = -1;
	/* Labs without namespaces share the machine's ports. */
	hosts->next_job = arc4random_uniform(JOB_PORT_COUNT);
	hosts->count = lab_host_count(topology);
	hosts->first_node = topology->switch_count;

	if (lab_namespaces_create(&hosts->namespaces, topology, err) &&
	    place(hosts, directory, err) && lab_names_write(hosts->directory, topology, err))
		return hosts;
	lab_hosts_destroy(hosts);
	return NULL;
}

void lab_hosts_destroy(struct lab_hosts *hosts)
{
	if (!hosts)
		return;
	lab_namespaces_close(&hosts->namespaces);
	for (uint32_t rank = 0; rank < hosts->count; rank++)
		free(hosts->vhost_paths[rank]);
	if (hosts->lock >= 0)
		close(hosts->lock);
	topology_free(hosts->topology);
	free(hosts);
}

static bool has_same_addresses(const struct topology *a, const struct topology *b)
{
	for (uint32_t i = a->switch_count; i < a->node_count; i++)
		if (a->nodes[i].ip != b->nodes[i].ip || !ip_equal(a->nodes[i].ip6, b->nodes[i].ip6))
			return false;
	return true;
}

bool lab_hosts_apply(struct lab_hosts *hosts, const struct topology *topology, struct error *err)
{
	struct topology *before = hosts->topology, *after = topology_copy(topology);

	if (!after)
		return error_set(err, "updating the hosts: out of memory");
	hosts->topology = after;

	bool named =
		has_same_addresses(before, after) || lab_names_write(hosts->directory, after, err);
	bool updated = lab_namespaces_update(&hosts->namespaces, before, after, err);

	topology_free(before);
	return named && updated;
}

const char *lab_hosts_directory(const struct lab_hosts *hosts)
{
	return hosts->directory;
}

const char *lab_hosts_id(const struct lab_hosts *hosts)
{
	return hosts->id;
}

int lab_hosts_take_tap(struct lab_hosts *hosts, uint32_t node)
{
	int *held = &hosts->namespaces.hosts[node - hosts->first_node].tap;
	int tap = *held;

	*held = -1;
	return tap;
}

const char *lab_hosts_vhost_path(const struct lab_hosts *hosts, uint32_t node)
{
	return hosts->vhost_paths[node - hosts->first_node];
}

/* A path by which the daemon's user can open the namespace, or NULL. */
static json_t *namespace_json(int fd)
{
	return fd < 0 ? NULL : json_sprintf("/proc/%d/fd/%d", getpid(), fd);
}

static json_t *host_json(const struct lab_hosts *hosts, uint32_t rank)
{
	const struct lab_namespaces *namespaces = &hosts->namespaces;
	const struct topology_node *node = host_of(hosts, rank);
	uint16_t vlan = node->vlans.untagged;
	bool has_tap = !namespaces->limitation.text[0];

	return json_pack("{ss si ss ss? si ss si ss ss? ss s{so* so* so*}}", "name", node->name,
			 "rank", rank, "address", ipv4_text(node->ip).text, "address6",
			 ip_is_set(node->ip6) ? ip_text(node->ip6).text : NULL, "vlan", vlan,
			 "tenant", tenant_of_vlan(hosts->topology, vlan).name, "mtu",
			 topology_vlan_mtu(hosts->topology, vlan), "mac",
			 mac_text(mac_from_ipv4(node->ip)).text, "iface",
			 has_tap ? LAB_IFACE : NULL, "vhost", hosts->vhost_paths[rank],
			 "namespaces", "user", namespace_json(namespaces->user), "net",
			 namespace_json(namespaces->hosts[rank].net), "uts",
			 namespace_json(namespaces->hosts[rank].uts));
}

static json_t *show(void *context, UNUSED json_t *params, struct error *err)
{
	const struct lab_hosts *hosts = context;
	const char *limitation = hosts->namespaces.limitation.text;
	json_t *list = json_array();

	for (uint32_t rank = 0; rank < hosts->count; rank++)
		json_array_append_new(list, host_json(hosts, rank));
	json_t *lab = json_pack("{ss si ss ss si sb ss? ss? so}", "name", hosts->name, "pid",
				getpid(), "id", hosts->id, "directory", hosts->directory, "mtu",
				hosts->topology->mtu, "bypass_only", *limitation != '\0', "warning",
				*limitation ? limitation : NULL, "metrics", hosts->metrics_url,
				"hosts", list);
	if (!lab)
		error_format(err, "lab directory: its path is not UTF-8; set SUMWIRE_RUNTIME_DIR");
	return lab;
}

static json_t *new_job(void *context, UNUSED json_t *params, struct error *err)
{
	struct lab_hosts *hosts = context;
	char id[LAB_ID_SIZE];

	lab_id_draw(id);
	int port = JOB_PORT_FIRST + hosts->next_job++ % JOB_PORT_COUNT;
	return rpc_result(json_pack("{ss si}", "id", id, "port", port), err);
}

bool lab_hosts_serve(struct lab_hosts *hosts, struct rpc_server *server, const char *metrics_url,
		     struct error *err)
{
	static const struct rpc_method methods[] = {
		{"lab.show", show, NULL},
		{"lab.job", new_job, NULL},
		{0},
	};

	hosts->metrics_url = metrics_url;
	return rpc_server_add(server, methods, hosts, err);
}
