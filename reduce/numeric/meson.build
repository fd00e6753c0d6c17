numeric_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('numeric',
    files('convert.c', 'element.c', 'fold.c'),
    dependencies: base_dep,
  ),
)
