rpc_dep = declare_dependency(
  dependencies: [base_dep, jansson, libevent],
  link_with: static_library('rpc',
    files('client.c', 'dispatch.c', 'method.c', 'server.c', 'socket.c'),
    dependencies: [base_dep, jansson, libevent],
  ),
)
