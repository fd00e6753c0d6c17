fuzz_targets = {
  'capture': pcap_dep,
  'engine': engine_dep,
  'frames': [ports_dep, pcap_dep, runner_dep],
  'headers': [dataplane_dep, pcap_dep],
  'manager': manager_dep,
  'member': member_dep,
  'peers': algorithms_dep,
  'remote': remote_dep,
  'topology': topology_dep,
  'traces': workload_dep,
  'wire': wire_dep,
}

fuzzers = []
foreach name, part : fuzz_targets
  # Every build compiles them, so that they keep up with the code. Only clang can link them.
  target = static_library('fuzz-' + name, name + '.c', dependencies: part)
  if cc.get_id() == 'clang'
    fuzzers += executable('fuzz-' + name,
      link_whole: target,
      dependencies: part,
      link_args: '-fsanitize=fuzzer',
      build_by_default: false,
    )
  endif
endforeach
if fuzzers.length() > 0
  alias_target('fuzzers', fuzzers)
endif
