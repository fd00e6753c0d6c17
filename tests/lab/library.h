/* What the scenarios of library.c and library_*.c share. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sumwire.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SUMWIRE_OK)
#define REFUSED(call, text) \
	CHECK((call) == SUMWIRE_ERROR_INVALID && strstr(sumwire_last_error(), text))

extern int rank, size;

/* Ends the process unless it held. */
void check(bool held, const char *what, const char *file, int line);
/* Prints a result with its text. */
void tell(enum sumwire_result result);
struct sumwire_comm *join(const char *name);
/* For a job that is to fail at once: a rank that was still opening would get the error there. */
struct sumwire_comm *join_with_all(const char *name);
/* Bytes that tell whose they are, and where. Free them. */
uint8_t *bytes_of(size_t count, int whose);
bool has_bytes_of(const uint8_t *data, size_t count, int whose);

void messages(void);
void unmatched(void);
void leaver(void);
void windows(void);
void collectives(void);
void invalid_collectives(void);
void unequal_parts(void);
