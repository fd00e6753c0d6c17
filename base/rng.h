/* A seeded generator (SplitMix64) and the hashes built on its mixer. Not for secrets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rng {
	uint64_t state;
};

static inline uint64_t hash_mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
	return hash_mix(hash + UINT64_C(0x9e3779b97f4a7c15) + hash_mix(value));
}

static inline uint64_t hash_text(const char *text)
{
	uint64_t hash = 0;

	for (; *text; text++)
		hash = hash_add(hash, (unsigned char)*text);
	return hash;
}

/* Generators of one seed and different streams are independent. */
static inline struct rng rng_seeded(uint64_t seed, uint64_t stream)
{
	return (struct rng){hash_add(hash_mix(seed), stream)};
}

static inline uint64_t rng_next(struct rng *rng)
{
	return hash_mix(rng->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Uniform in [0, bound). */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
	return (uint64_t)(((unsigned __int128)rng_next(rng) * bound) >> 64);
}

static inline bool rng_chance(struct rng *rng, double probability)
{
	return probability > 0 && (double)(rng_next(rng) >> 11) * 0x1p-53 < probability;
}
