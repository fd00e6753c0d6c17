member_dep = declare_dependency(
  dependencies: [remote_dep, algorithms_dep],
  link_with: static_library('rank', files('calls.c', 'member.c', 'membership.c', 'session.c'),
    dependencies: base_dep,
  ),
)
