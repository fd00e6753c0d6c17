#include "control/manager/isolation.h"

#include "control/topology/port.h"
#include "control/topology/vlan.h"

static unsigned rank_of(const struct job *job, const struct job_member *member)
{
	return member - job->members;
}

/* A live job has one. */
static const struct job_member *first_joined(const struct job *job)
{
	const struct job_member *member = job->members;

	while (!member->joined && rank_of(job, member) + 1 < job->size)
		member++;
	return member;
}

static void describe_apart(const struct topology *topology, const struct job *job,
			   const struct job_member *a, const struct job *other,
			   const struct job_member *b, struct error *err)
{
	error_format(err,
		     "rank %u (%s) is in %s and rank %u (%s) in %s, which are not routed to each "
		     "other; use one VLAN, or IPv4 gateways in one VRF",
		     rank_of(job, a), a->host,
		     tenant_describe_vlan(topology, a->at.endpoint.vlan).text, rank_of(other, b),
		     b->host, tenant_describe_vlan(topology, b->at.endpoint.vlan).text);
}

bool isolation_is_part(const struct job *job, const struct job *other)
{
	return job_is_live(other) && !other->epoch && other->id == job->id &&
	       other->size == job->size && strcmp(other->name, job->name) == 0;
}

/* Separate launches each come to have a rank 0. The parts of one have every rank exactly once. */
bool isolation_is_split(const struct manager *manager, const struct job *job, struct error *why)
{
	const struct job *part, *other = NULL;
	bool is_taken[WIRE_RANKS_MAX];
	unsigned taken = 0;

	if (!manager->topology->vlan_count || !isolation_is_part(job, job))
		return false;
	TAILQ_FOREACH(part, &manager->jobs, entry)
		if (!other && part != job && isolation_is_part(job, part))
			other = part;
	if (!other)
		return false;
	memset(is_taken, 0, job->size);
	TAILQ_FOREACH(part, &manager->jobs, entry)
		for (unsigned rank = 0; isolation_is_part(job, part) && rank < job->size; rank++) {
			if (part->members[rank].joined && is_taken[rank])
				return false;
			is_taken[rank] |= part->members[rank].joined;
			taken += part->members[rank].joined;
		}
	describe_apart(manager->topology, job, first_joined(job), other, first_joined(other), why);
	return taken == job->size;
}

/* NULL if its port has gone, which the node reports. */
static const struct port_vlans *vlans_of(const struct topology *topology,
					 const struct job_member *member)
{
	const struct topology_node *node = &topology->nodes[member->at.node];
	const struct topology_port *port;

	if (node->kind == NODE_HOST)
		return &node->vlans;
	port = topology_device_of(topology, member->at.node, member->host);
	return port ? &port->vlans : NULL;
}

void isolation_note_member(const struct topology *topology, struct job_member *member)
{
	const struct port_vlans *vlans = vlans_of(topology, member);

	member->node_ip = topology->nodes[member->at.node].ip;
	member->is_untagged = vlans && port_vlans_has_untagged(vlans, member->at.endpoint.vlan);
}

bool isolation_find_mtu(const struct topology *topology, const struct job *job, uint16_t *mtu,
			struct error *err)
{
	*mtu = topology->mtu;
	for (const struct job_member *member = job->members; member < job->members + job->size;
	     member++) {
		uint16_t vlan = member->at.endpoint.vlan,
			 least = job->epoch ? job->mtu : WIRE_MTU_MIN;

		*mtu = member->joined ? MIN(*mtu, topology_vlan_mtu(topology, vlan)) : *mtu;
		if (*mtu < least)
			return error_set(
				err,
				"rank %u (%s) is in VLAN %u, whose mtu of %u is below the %u "
				"that the job needs; raise it",
				rank_of(job, member), member->host, vlan, *mtu, least);
	}
	return true;
}

static bool check_place(const struct topology *topology, const struct job_member *member,
			struct error *err)
{
	const struct port_vlans *vlans = vlans_of(topology, member);
	uint32_t ip = topology->nodes[member->at.node].ip;
	uint16_t vlan = member->at.endpoint.vlan;

	if (vlans &&
	    (member->is_untagged ? !port_vlans_has_untagged(vlans, vlan)
				 : topology->vlan_count && !port_vlans_has_tagged(vlans, vlan)))
		return vlan ? error_set(err, "was taken out of VLAN %u", vlan)
			    : error_set(err, "was put into a VLAN");
	return member->node_ip == ip || !member->is_untagged ||
	       error_set(err, "was given the address %s", ipv4_text(ip).text);
}

bool isolation_review(const struct topology *topology, struct job *job, struct error *err)
{
	const struct job_member *first = first_joined(job);
	struct tenant tenant = tenant_of_vlan(topology, first->at.endpoint.vlan);
	struct error cause;

	for (const struct job_member *member = first; member < job->members + job->size; member++) {
		struct tenant own = tenant_of_vlan(topology, member->at.endpoint.vlan);

		if (!member_is_present(member))
			continue;
		if (!check_place(topology, member, &cause))
			return error_set(err, "rank %u (%s) %s", rank_of(job, member), member->host,
					 cause.text);
		if (!tenant_equal(&own, &tenant)) {
			describe_apart(topology, job, first, job, member, err);
			return false;
		}
	}
	job->tenant = tenant;
	return isolation_find_mtu(topology, job, &(uint16_t){0}, err);
}
