/*
 * A fuzzer's input read as a script of choices. A state machine ignores messages that lack its
 * nonce, ticket or epoch, so its target starts from a fitting message and lets the script bend it.
 */
#pragma once

#include "reduce/wire/message.h"
#include "tests/fuzz/fuzz.h"

#define SCRIPT_BYTES_MAX 2048

struct script {
	const uint8_t *at, *end;
};

static inline struct script script_of(const uint8_t *data, size_t size)
{
	return (struct script){data, data + MIN(size, SCRIPT_BYTES_MAX)};
}

/* 0 once the script has run out. */
static inline unsigned script_byte(struct script *script)
{
	return script->at < script->end ? *script->at++ : 0;
}

/* From 1 ns to 34 s. */
static inline uint64_t script_pause_ns(struct script *script)
{
	return UINT64_C(1) << script_byte(script) % 36;
}

/* Overwrites up to 7 of the bytes, may cut them, and returns how many are left. */
static inline size_t script_bend_bytes(struct script *script, uint8_t *datagram, size_t length)
{
	unsigned how = script_byte(script);

	for (unsigned i = 0; i < how % 8; i++) {
		size_t offset = script_byte(script) % length;

		datagram[offset] = script_byte(script);
	}
	return how >= 248 ? script_byte(script) % length : length;
}

static inline size_t script_bend(struct script *script, const struct wire_message *message,
				 uint8_t *datagram)
{
	return script_bend_bytes(script, datagram, wire_encode(datagram, message));
}
