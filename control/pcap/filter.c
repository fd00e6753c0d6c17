#include "control/pcap/filter.h"

#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "control/pcap/linktype.h"
#include "reduce/wire/layout.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-\\"

#define OURS "udp[8:2] = 0x5357"
#define TYPE "udp[11]"
#define CHANNEL "udp[13]"
/* A barrier is kind 1. Channel 2 has no kinds. */
#define UP_KIND "udp[58]"
#define DATA_KIND "udp[68]"
#define PEER_DATA "(" TYPE " >= 64 and " TYPE " < 96)"

static_assert(LAYOUT_MAGIC == 0x5357 && offsetof(struct layout_header, type) == 3 &&
		      offsetof(struct layout_header, flags) == 4 && WIRE_UP == 1 &&
		      WIRE_DOWN == 2 && WIRE_ACK == 4 && WIRE_PEER_DATA == 64 &&
		      WIRE_PEER_FEEDBACK == 96 && WIRE_FLAG_REPEAT == 1 && WIRE_BARRIER == 1,
	      "the words below spell these out");

/* What we add to libpcap's language (docs/rules.md). */
static const struct {
	const char *word, *expression;
} words[] = {
	{"sumwire", OURS},
	{"chunk", OURS " and ((" TYPE " = 1 and " UP_KIND " != 1) or (" PEER_DATA " and (" CHANNEL
		       " = 2 or " DATA_KIND " != 1)))"},
	{"result", OURS " and " TYPE " = 2"},
	{"feedback", OURS " and (" TYPE " = 4 or " TYPE " >= 96)"},
	{"repeat", OURS " and udp[12] & 1 != 0 and (" TYPE " <= 2 or " PEER_DATA ")"},
	{"roce", "udp dst port 4791"},
	{"pfc", "ether proto 0x8808 and ether[14:2] = 0x0101"},
};

struct capture_filter {
	struct bpf_program program;
};

/* A word, or one character that is not part of one. */
static size_t token_length(const char *text)
{
	return MAX(strspn(text, WORD_CHARACTERS), 1);
}

static bool token_is(const char *text, const char *word)
{
	return token_length(text) == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

/* With our words replaced. NULL without memory. The caller frees it. */
static char *expand(const char *text)
{
	char *expanded = NULL;
	size_t size;
	FILE *out = open_memstream(&expanded, &size);

	if (!out)
		return NULL;
	for (; *text; text += token_length(text)) {
		size_t i = 0;

		while (i < ARRAY_SIZE(words) && !token_is(text, words[i].word))
			i++;
		if (i < ARRAY_SIZE(words))
			fprintf(out, "(%s)", words[i].expression);
		else
			fwrite(text, 1, token_length(text), out);
	}
	fclose(out);
	return expanded;
}

/* A failure's text is libpcap's. */
static bool compile(const char *text, struct bpf_program *program, struct error *err)
{
	pcap_t *compiler = pcap_open_dead(DLT_EN10MB, CAPTURE_FRAME_MAX);

	if (!compiler)
		return error_set(err, "out of memory");

	bool compiled = pcap_compile(compiler, program, text, true, PCAP_NETMASK_UNKNOWN) == 0 ||
			error_set(err, "%s", pcap_geterr(compiler));

	pcap_close(compiler);
	return compiled;
}

struct capture_filter *capture_filter_create(const char *text, struct error *err)
{
	struct capture_filter *filter = calloc(1, sizeof(*filter));
	char *expanded = expand(text);
	struct error cause;
	bool compiled = false;

	if (!filter || !expanded)
		error_format(err, "out of memory");
	else if (!(compiled = compile(expanded, &filter->program, &cause)))
		error_format(err, "filter \"%s\": %s; see `man pcap-filter`", text, cause.text);
	free(expanded);
	if (compiled)
		return filter;
	free(filter);
	return NULL;
}

void capture_filter_destroy(struct capture_filter *filter)
{
	if (filter)
		pcap_freecode(&filter->program);
	free(filter);
}

bool capture_filter_check(const char *text, struct error *err)
{
	struct capture_filter *filter = capture_filter_create(text, err);
	bool compiled = filter != NULL;

	capture_filter_destroy(filter);
	return compiled;
}

/* libpcap has no list of its keywords, but only what is none of them can be an unknown protocol. */
static bool is_name(const char *token)
{
	struct bpf_program program;
	struct error cause;
	char probe[128];

	snprintf(probe, sizeof(probe), "ether proto %.*s", (int)token_length(token), token);
	if (!compile(probe, &program, &cause))
		return strstr(cause.text, "unknown ether proto");
	pcap_freecode(&program);
	return false;
}

/* A name that no `host` or `port` precedes takes the last one's meaning. NULL if there is none. */
static const char *find_host_name(const char *text)
{
	bool names_hosts = false;

	for (const char *at = text; *at; at += token_length(at)) {
		bool is_in_address = at[token_length(at)] == ':' || (at > text && at[-1] == ':');

		if (token_is(at, "host") || token_is(at, "gateway") || token_is(at, "src") ||
		    token_is(at, "dst"))
			names_hosts = true;
		else if (token_is(at, "port") || token_is(at, "portrange") || token_is(at, "proto"))
			names_hosts = false;
		else if (names_hosts && !is_in_address && is_name(at))
			return at;
	}
	return NULL;
}

/* These read what only Linux's capture sockets know, and would match nothing. */
static bool check_no_socket_words(const char *text, struct error *err)
{
	for (const char *at = text; *at; at += token_length(at))
		if (token_is(at, "inbound") || token_is(at, "outbound") || token_is(at, "ifindex"))
			return error_set(
				err,
				"filter \"%s\": a rule has no \"%.*s\"; give it a direction "
				"with --from or --direction",
				text, (int)token_length(at), at);
	return true;
}

bool rule_filter_check(const char *text, struct error *err)
{
	if (!check_no_socket_words(text, err))
		return false;

	char *expanded = expand(text);

	if (!expanded)
		return error_set(err, "out of memory");

	const char *name = find_host_name(expanded);
	bool is_plain = !name || error_set(err,
					   "filter \"%s\": a rule looks up no names; write the "
					   "address of \"%.*s\"",
					   text, (int)token_length(name), name);

	free(expanded);
	return is_plain && capture_filter_check(text, err);
}

bool capture_filter_matches(const struct capture_filter *filter, const void *bytes,
			    uint32_t captured, uint32_t length)
{
	const struct pcap_pkthdr header = {.caplen = captured, .len = length};

	return pcap_offline_filter(&filter->program, &header, bytes);
}
