hop_dep = declare_dependency(
  dependencies: wire_dep,
  link_with: static_library('hop', files('climb.c','receiver.c', 'sender.c', 'window.c'),
    dependencies: base_dep,
  ),
)
