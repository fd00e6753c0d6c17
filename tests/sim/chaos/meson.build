chaos_dep = declare_dependency(
  dependencies: [runner_dep, perf_dep, cmocka, libm],
  link_with: [forest_model, numeric_harness],
)

sim_tests += {'chaos': executable('sim-chaos',
  files('calls.c', 'jobs.c', 'main.c', 'oracle.c', 'remote.c', 'run.c', 'scene.c', 'stops.c',
        'storm.c', 'timing.c', 'verdict.c'),
  dependencies: chaos_dep,
)}
test('sim-chaos', sim_tests['chaos'], suite: 'sim', timeout: 600)
# The only spine with room goes down while a job's first tree is being installed.
test('sim-chaos-7019649', sim_tests['chaos'], args: '7019649', suite: 'sim')
