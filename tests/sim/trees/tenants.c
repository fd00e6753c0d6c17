/* Jobs in VLANs: who may share a tree, and which jobs a change of the topology ends. */
#include "tests/sim/world.h"

#include "control/manager/reserve.h"
#include "control/topology/diff.h"

#define FABRIC \
	"vlans:\n" \
	"  - {id: 11, vrf: red, gateway: 10.1.1.254/24}\n" \
	"  - {id: 12, vrf: red, gateway: 10.1.2.254/24, mtu: 1500}\n" \
	"  - {id: 21, vrf: blue, gateway: 10.2.1.254/24}\n" \
	"  - {id: 30, subnet: 10.3.0.0/24}\n" \
	"switches: [leaf1, leaf2, spine1]\n" \
	"hosts: [{name: r1, vlan: 11}, {name: r2, vlan: 12}, {name: 'b[1-2]', vlan: 21},\n" \
	"        {name: 'i[1-2]', vlan: 30}]\n" \
	"links: ['r1:leaf1', 'b1:leaf1', 'i1:leaf1', 'r2:leaf2', 'b2:leaf2', 'i2:leaf2',\n" \
	"        'leaf[1-2]:spine1']\n"

static const char *const red_hosts[] = {"r1", "r2"}, *const blue_hosts[] = {"b1", "b2"};
static const char *const isolated_hosts[] = {"i1", "i2"};

static void open_fabric(struct world *world)
{
	world_open_on(world, FABRIC, &(struct world_config){.link = {.delay_ns = 1000}});
}

static struct job pair(struct world *world, const char *name, const char *const *hosts)
{
	struct job job = job_define(world, name, 2);

	job.hosts = hosts;
	return job;
}

/* As a daemon does it. NULL removes the item. */
static bool change(struct world *world, const char *key, const char *value, struct error *err)
{
	struct topology *draft = topology_copy(world->topology);
	json_t *json = value ? json_loads(value, JSON_DECODE_ANY, NULL) : NULL;
	struct manager *manager = runner_manager(world->runner);

	assert_true(topology_patch(draft, key, json, err) && topology_check(draft, err));
	topology_swap(world->topology, draft);

	bool fits = manager_set_reservations(manager, world_now_ns(world), err);

	if (!fits)
		topology_swap(world->topology, draft);
	network_destroy(fabric_set_network(runner_fabric(world->runner),
					   fabric_build_network(world->topology, err),
					   world_now_ns(world)));
	manager_reconfigure(manager, world_now_ns(world));
	topology_free(draft);
	json_decref(json);
	return fits;
}

static void must_change(struct world *world, const char *key, const char *value)
{
	struct error err;

	if (!change(world, key, value, &err))
		fail_msg("%s", err.text);
}

static void copy_view(void *copy, const struct tree_view *tree)
{
	*(struct tree_view *)copy = *tree;
}

/* Its pointers into the manager last until the world runs. The name is NULL if there is none. */
static struct tree_view show(struct world *world, const char *name)
{
	struct tree_view view = {0};
	struct error err;

	if (!manager_visit_tree(runner_manager(world->runner), name, copy_view, &view, &err))
		fail_msg("%s", err.text);
	return view;
}

/* They also have the same id, and start with one rank each, as the parts of one launch would. */
static void tenants_with_one_name_do_not_meet(void **state UNUSED)
{
	struct world world;
	struct error err;

	open_fabric(&world);

	struct job jobs[] = {pair(&world, "t", red_hosts), pair(&world, "t", blue_hosts),
			     pair(&world, "t", isolated_hosts)};

	jobs[1].config.job = jobs[2].config.job = jobs[0].config.job;
	job_start_rank(&jobs[0], 0);
	job_start_rank(&jobs[1], 1);
	world_run(&world, 500 * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_join(&jobs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_allreduce(&jobs[i], sum_of(5000));
	assert_int_equal(show(&world, "red/t").mtu, 1500);
	assert_int_equal(show(&world, "blue/t").mtu, 9000);
	assert_string_equal(show(&world, "30/t").tenant, "30");
	assert_false(manager_delete(runner_manager(world.runner), "t", world_now_ns(&world), &err));
	assert_non_null(strstr(err.text, "several tenants have a tree \"t\""));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		job_close(&jobs[i]);
	world_close(&world);
}

static void a_launch_across_tenants_is_refused(void **state UNUSED)
{
	struct world world;

	open_fabric(&world);

	struct job job = job_define(&world, "t", 3);
	uint64_t start_ns = world_now_ns(&world);

	job.hosts = (const char *const[]){"r1", "i1", "r2"};
	job_start(&job);
	for (unsigned rank = 0; rank < 3; rank++)
		job_expect_fault(&job, rank, WIRE_FAULT_REFUSED, "are not routed to each other");
	assert_true(world_now_ns(&world) - start_ns < 2 * NS_PER_S);
	assert_non_null(strstr(member_fault_text(job_member(&job, 0)), "VLAN 11 of VRF red"));
	assert_non_null(strstr(member_fault_text(job_member(&job, 0)), "VLAN 30"));
	job_close(&job);
	world_close(&world);
}

static void a_change_ends_only_the_jobs_that_it_cuts_apart(void **state UNUSED)
{
	struct world world;
	struct round round;

	open_fabric(&world);

	struct job red = pair(&world, "red", red_hosts), blue = pair(&world, "blue", blue_hosts);
	struct job isolated = pair(&world, "isolated", isolated_hosts);

	job_join(&red);
	job_join(&blue);
	job_join(&isolated);

	uint64_t epoch = world_epoch(&world, "blue");

	round_start(&round, &blue, sum_of(100000));
	must_change(&world, "route 10.9.0.0/16 blue", "{\"via\": \"10.2.1.9\"}");
	must_change(&world, "vlan 30", "{\"gateway\": \"10.3.0.254/24\"}");
	must_change(&world, "vlan 12", "{\"gateway\": \"10.1.2.254/24\", \"vrf\": \"green\"}");
	job_expect_fault(&red, 0, WIRE_FAULT_REFUSED,
			 "the configuration changed: rank 0 (r1) is in VLAN 11 of VRF red and "
			 "rank 1 (r2) in VLAN 12 of VRF green");
	round_finish(&round);
	job_allreduce(&isolated, sum_of(100));
	assert_string_equal(show(&world, "isolated").tenant, "default");
	must_change(&world, "host i2 address", "\"10.3.0.9\"");
	job_expect_fault(&isolated, 0, WIRE_FAULT_REFUSED,
			 "rank 1 (i2) was given the address 10.3.0.9");
	world_run(&world, NS_PER_S);
	assert_int_equal(world_epoch(&world, "blue"), epoch);
	must_change(&world, "vlan 21",
		    "{\"gateway\": \"10.2.1.254/24\", \"vrf\": \"blue\", \"mtu\": 4000}");
	job_expect_fault(&blue, 0, WIRE_FAULT_REFUSED, "mtu of 4000 is below the 9000");
	job_close(&red);
	job_close(&blue);
	job_close(&isolated);
	world_close(&world);
}

static void a_failed_job_is_shown_until_its_name_is_used_again(void **state UNUSED)
{
	struct world world;

	open_fabric(&world);

	struct job job = pair(&world, "t", blue_hosts);

	job_join(&job);
	job_kill_rank(&job, 1);
	job_expect_fault(&job, 0, WIRE_FAULT_PEER, "rank 1 (b2) is gone");
	job_close(&job);
	world_run(&world, 100 * NS_PER_S);

	struct tree_view view = show(&world, "t");

	assert_true(view.state == TREE_FAILED && view.member_count == 2 && view.plan->ranks == 2);
	assert_non_null(strstr(view.note, "rank 1 (b2) is gone"));
	job = pair(&world, "t", blue_hosts);
	job_join(&job);
	assert_int_equal(show(&world, "t").state, TREE_RUNNING);
	job_close(&job);
	assert_null(show(&world, "t").name);
	world_close(&world);
}

static void reservations_follow_the_topology_or_stay(void **state UNUSED)
{
	struct world world;
	struct error err;

	open_fabric(&world);
	must_change(&world, "tree t", "{\"hosts\": \"b[1-2]\", \"lanes\": 8}");

	struct job blue = pair(&world, "t", blue_hosts), red = pair(&world, "t", red_hosts);

	job_join(&red);
	job_join(&blue);
	assert_true(show(&world, "blue/t").reserved && !show(&world, "red/t").reserved);
	assert_false(change(&world, "tree t", "{\"hosts\": [\"b1\", \"b3\"]}", &err));
	assert_non_null(strstr(err.text, "there is no host or port \"b3\""));
	assert_int_equal(show(&world, "blue/t").plan->lanes, 8);
	job_allreduce(&blue, sum_of(100));
	must_change(&world, "tree t", NULL);
	job_expect_fault(&blue, 0, WIRE_FAULT_REFUSED, "deleted by the operator");
	job_allreduce(&red, sum_of(100));
	job_close(&red);
	job_close(&blue);
	world_close(&world);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tenants_with_one_name_do_not_meet),
		cmocka_unit_test(a_launch_across_tenants_is_refused),
		cmocka_unit_test(a_change_ends_only_the_jobs_that_it_cuts_apart),
		cmocka_unit_test(a_failed_job_is_shown_until_its_name_is_used_again),
		cmocka_unit_test(reservations_follow_the_topology_or_stay),
	};

	return world_main(tests, argc, argv);
}
