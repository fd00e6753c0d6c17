# What turns sightings into words and files. A replay's trace uses it too.
viewer_needs = [capture_dep, jansson, wire_dep]
viewer_dep = declare_dependency(
  dependencies: viewer_needs,
  link_with: static_library('viewer', files('describe.c', 'journeys.c', 'recording.c'),
    dependencies: viewer_needs,
  ),
)
