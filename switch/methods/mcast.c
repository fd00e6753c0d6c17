#include "switch/methods/nouns.h"

const struct rpc_method mcast_methods[] = {{0}};
