/*
 * The kinds of item that a topology keeps in lists: VLANs, ports, routes and so on. One description
 * of each serves the file's reader and writer, the difference and the patch. No state; any thread.
 */
#pragma once

#include "control/topology/fields.h"
#include "control/topology/topology.h"

#define ITEM_WORDS_MAX 3

/* Most items are one entry of their kind's array. A route is one for each next hop. */
struct item {
	void *entries;
	uint32_t count;
};

struct item_kind {
	const char *name;    /* the first word of its keys: "vlan" */
	const char *section; /* its list in a file: "vlans" */
	struct record_schema schema;
	const char *words[ITEM_WORDS_MAX + 1]; /* the fields that name it, in its key's order */
	const char *lone_field; /* if it has only one other field: that stands for the value */

	size_t entry_bytes, array_at, count_at;
	uint32_t max;         /* of entries in a topology */
	uint32_t entries_max; /* of one item; 0 is 1 */
	bool is_sorted;       /* by `compare`; otherwise it keeps the order of addition */

	/* By what names them. */
	int (*compare)(const void *a, const void *b);
	/* Fills what names it, in a zeroed entry. */
	bool (*parse_name)(const struct topology *topology, struct fields *fields, void *entry);
	/* Fills the rest. It has one entry so far, and zeroed room for `entries_max`. May be NULL.
	 */
	bool (*parse)(const struct topology *topology, struct fields *fields, struct item *item);
	/* What it refers to must exist. May be NULL. */
	bool (*check)(const struct topology *topology, void *entry, struct error *err);
	/* Its fields as a file has them, with the defaults left out. */
	json_t *(*to_json)(const struct topology *topology, struct item item);
	/* Frees what an entry points to. May be NULL. */
	void (*release)(void *entry);
};

#define ITEM_ARRAY(array, count) \
	.entry_bytes = sizeof(*(struct topology){0}.array), \
	.array_at = offsetof(struct topology, array), .count_at = offsetof(struct topology, count)

extern const struct item_kind vlan_kind, port_kind, route_kind, neighbour_kind, member_kind,
	address_kind, tree_kind, rule_kind;

/* Returned by value, so that `item_key(...).text` can be an argument. */
struct item_key {
	char text[16 + ITEM_WORDS_MAX * sizeof(struct link_text)];
};

/* "vlan 10", from the object that `to_json` gave. */
struct item_key item_key(const struct item_kind *kind, const json_t *object);
/* Takes that object, and returns the item's value. */
json_t *item_value(const struct item_kind *kind, json_t *object);

/* Where an item starts in its kind's array, and back. */
uint32_t item_index(const struct topology *topology, const struct item_kind *kind,
		    struct item item);
struct item item_at(const struct topology *topology, const struct item_kind *kind, uint32_t index,
		    uint32_t count);
/* For a loop that starts from a zeroed item. */
bool item_next(const struct topology *topology, const struct item_kind *kind, struct item *item);
/* The item that has the entry's name. Without one: no entries, at the place for it. */
struct item item_find(const struct topology *topology, const struct item_kind *kind,
		      const void *entry);

/* The caller frees the item with item_free, also after a failure, unless item_put takes it. */
bool item_parse(const struct topology *topology, const struct item_kind *kind,
		struct fields *fields, struct item *item);
void item_free(const struct item_kind *kind, struct item *item);
/* Moves the item to a place that item_find gave, over what is there, and leaves it zeroed. */
bool item_put(struct topology *topology, const struct item_kind *kind, struct item place,
	      struct item *item, struct error *err);
void item_remove(struct topology *topology, const struct item_kind *kind, struct item item);
/* A failure's text starts with the item's key. */
bool item_check(const struct topology *topology, const struct item_kind *kind, struct item item,
		struct error *err);
