#include "control/topology/items/kinds.h"

const struct item_kind *const item_kinds[ITEM_KIND_COUNT + 1] = {
	&vlan_kind,   &port_kind,    &route_kind, &neighbour_kind,
	&member_kind, &address_kind, &tree_kind,  &rule_kind,
};
