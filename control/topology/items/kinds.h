/* Every kind of item. Constant data. */
#pragma once

#include "control/topology/items/kind.h"

#define ITEM_KIND_COUNT 8

extern const struct item_kind vlan_kind, port_kind, route_kind, neighbour_kind, member_kind,
	address_kind, tree_kind, rule_kind;

/* Each comes after those that it refers to. NULL follows the last. */
extern const struct item_kind *const item_kinds[ITEM_KIND_COUNT + 1];
