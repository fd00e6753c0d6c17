/* Longest-prefix match against a linear search, on random tables whose prefixes nest deeply. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/rng.h"
#include "dataplane/network/lpm.h"

#define PREFIXES_MAX 300
#define TABLES 60
#define NO_MATCH UINT32_MAX

static unsigned first_bit_of(enum ip_family family)
{
	return 128 - ip_family_bits(family);
}

static bool bit_of(const struct ip_address *address, unsigned bit)
{
	return address->bytes[bit / 8] >> (7 - bit % 8) & 1;
}

/* From `bit` on, all zeros, all ones or at random. */
static struct ip_address with_rest(struct ip_address address, unsigned bit, unsigned how,
				   struct rng *rng)
{
	for (; bit < 128; bit++)
		if (bit_of(&address, bit) != (how < 2 ? how : rng_below(rng, 2)))
			address.bytes[bit / 8] ^= 0x80 >> bit % 8;
	return address;
}

static uint32_t search(const struct lpm_prefix *prefixes, unsigned count, enum ip_family family,
		       struct ip_address address)
{
	struct lpm_prefix best = {.value = NO_MATCH};

	for (const struct lpm_prefix *each = prefixes; each < prefixes + count; each++) {
		unsigned bit = first_bit_of(family), end = bit + each->prefix.bits;

		while (bit < end && bit_of(&address, bit) == bit_of(&each->prefix.address, bit))
			bit++;
		if (bit == end &&
		    (each->prefix.bits > best.prefix.bits ||
		     (each->prefix.bits == best.prefix.bits && each->value < best.value)))
			best = *each;
	}
	return best.value;
}

/* Each is a near relative of an earlier one, so many are within, beside or equal to others. */
static void draw_prefixes(struct lpm_prefix *prefixes, unsigned count, enum ip_family family,
			  struct rng *rng)
{
	struct ip_address zero = family == IP_V4 ? ip_from_ipv4(0) : (struct ip_address){0};

	for (unsigned i = 0; i < count; i++) {
		unsigned bits = rng_below(rng, ip_family_bits(family) + 1);
		unsigned first = first_bit_of(family);
		struct ip_address address =
			with_rest(i ? prefixes[rng_below(rng, i)].prefix.address : zero,
				  first + rng_below(rng, bits + 1), rng_below(rng, 4), rng);

		address = with_rest(address, first + bits, 0, rng);
		if (ip_family_of(address) != family)
			address = zero;
		prefixes[i] = (struct lpm_prefix){{address, bits}, rng_below(rng, 1000)};
	}
}

static void check_table(enum ip_family family, unsigned count, struct rng *rng)
{
	struct lpm_prefix prefixes[PREFIXES_MAX];
	struct lpm lpm;

	draw_prefixes(prefixes, count, family, rng);
	assert_true(lpm_build(&lpm, family, prefixes, count, NO_MATCH));
	assert_in_range(lpm.count, 1, 2 * count + 1);
	/* The first, the last and any address of each prefix, and of the one a bit shorter. */
	for (unsigned i = 0; i < 6 * count; i++) {
		const struct ip_prefix *prefix = &prefixes[i / 6].prefix;
		unsigned bits = prefix->bits - (i % 2 && prefix->bits);
		struct ip_address address =
			with_rest(prefix->address, first_bit_of(family) + bits, i % 3, rng);

		assert_int_equal(lpm_lookup(&lpm, family, &address),
				 search(prefixes, count, family, address));
	}
	lpm_free(&lpm);
}

static void the_longest_prefix_matches(void **state)
{
	struct rng rng = rng_seeded(1, 0);

	(void)state;
	for (unsigned i = 0; i < TABLES; i++)
		check_table(i % 2 ? IP_V6 : IP_V4, i < TABLES - 4 ? i / 2 : PREFIXES_MAX, &rng);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_longest_prefix_matches)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
