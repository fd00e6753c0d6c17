# Apart from base_dep, which libsumwire links.
yaml_needs = [base_dep, jansson, dependency('yaml-0.1')]
yaml_dep = declare_dependency(
  dependencies: yaml_needs,
  link_with: static_library('yaml-reader',
    files('document.c', 'emit.c', 'input.c', 'record.c'),
    dependencies: yaml_needs,
  ),
)
