#include "switch/methods/nouns.h"

const struct rpc_method switch_methods[] = {{0}};
