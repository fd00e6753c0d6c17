/*
 * The server's loop runs on the test's own thread, a turn at a time, so nothing here depends on
 * timing. Expected answers are those of the JSON-RPC 2.0 specification, sections 5.1 and 7.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "control/rpc/client.h"
#include "control/rpc/server.h"
#include "control/rpc/socket.h"

#define TURNS_MAX 100000
#define LARGE_BYTES 1000000 /* more than a socket holds */
#define CALL(rest) "{\"jsonrpc\": \"2.0\", " rest "}"
#define COUNT CALL("\"id\": 1, \"method\": \"count\"")
#define LARGE CALL("\"id\": 1, \"method\": \"large\"")

struct fixture {
	char directory[32], path[64];
	struct event_base *loop;
	struct rpc_server *server;
	int calls;
	atomic_bool stop;
};

static json_t *count(void *context, json_t *params UNUSED, struct error *err UNUSED)
{
	return json_integer(++((struct fixture *)context)->calls);
}

static json_t *echo(void *context UNUSED, json_t *params, struct error *err UNUSED)
{
	return json_incref(params);
}

static json_t *large(void *context, json_t *params UNUSED, struct error *err UNUSED)
{
	((struct fixture *)context)->calls++;
	return json_sprintf("%*s", LARGE_BYTES, "");
}

static json_t *decline(void *context UNUSED, json_t *params UNUSED, struct error *err)
{
	error_format(err, "no room\n\xc3");
	return NULL;
}

static const struct rpc_method methods[] = {
	{"count", count, NULL},
	{"large", large, NULL},
	{"decline", decline, NULL},
	{"echo", echo,
	 RPC_PARAMS({"name", RPC_TEXT, RPC_REQUIRED}, {"up", RPC_BOOL, RPC_OPTIONAL},
		    {"hosts", RPC_TEXTS, RPC_OPTIONAL}, {"rate", RPC_QUANTITY, RPC_OPTIONAL})},
	{0},
};

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	struct error err;

	snprintf(f->directory, sizeof(f->directory), "/tmp/sumwire-rpc-XXXXXX");
	assert_non_null(mkdtemp(f->directory));
	snprintf(f->path, sizeof(f->path), "%s/control.sock", f->directory);
	f->loop = event_base_new();
	umask(0);
	f->server = rpc_server_create(f->loop, f->path, &err);
	return f->server && rpc_server_add(f->server, methods, f, &err) ? 0 : -1;
}

/* Fails if the server leaves its socket behind. */
static int tear_down(void **state)
{
	struct fixture *f = *state;
	int status;

	rpc_server_destroy(f->server);
	event_base_free(f->loop);
	status = rmdir(f->directory);
	free(f);
	return status;
}

static void turn(struct fixture *f, int turns)
{
	while (turns--)
		event_base_loop(f->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static int dial(struct fixture *f)
{
	struct error err;
	int fd = rpc_connect(f->path, RPC_TIMEOUT_NS, &err);

	assert_true(fd >= 0);
	turn(f, 1);
	return fd;
}

static void say(struct fixture *f, int fd, const char *text)
{
	for (int turns = 0; *text; turns++) {
		ssize_t sent = send(fd, text, strlen(text), MSG_NOSIGNAL);

		assert_true(turns < TURNS_MAX && (sent > 0 || errno == EAGAIN));
		text += MAX(sent, 0);
		turn(f, 1);
	}
}

/* The next line, or NULL once the server has hung up. */
static json_t *hear(struct fixture *f, int fd)
{
	static char line[2 * LARGE_BYTES];
	size_t length = 0;

	for (int turns = 0; length == 0 || line[length - 1] != '\n'; turns++) {
		ssize_t ready = recv(fd, line + length, sizeof(line) - length, MSG_PEEK);
		const char *end = memchr(line + length, '\n', MAX(ready, 0));

		assert_true(turns < TURNS_MAX);
		if (ready == 0)
			return NULL;
		if (ready > 0)
			length +=
				recv(fd, line + length, end ? end + 1 - (line + length) : ready, 0);
		turn(f, 1);
	}
	return json_loadb(line, length, 0, NULL);
}

static void assert_holds(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static void assert_json(json_t *value, const char *expected)
{
	char *text = json_dumps(value, JSON_SORT_KEYS | JSON_ENCODE_ANY);

	assert_non_null(text);
	assert_string_equal(text, expected);
	free(text);
	json_decref(value);
}

static void assert_error(json_t *answer, int code, const char *part)
{
	const char *message = "";
	int found = 0;

	assert_int_equal(
		json_unpack(answer, "{s:{s:i, s:s}}", "error", "code", &found, "message", &message),
		0);
	assert_holds(message, part);
	assert_int_equal(found, code);
	json_decref(answer);
}

static void assert_served(struct fixture *f, int fd)
{
	json_t *answer;

	say(f, fd, COUNT "\n");
	answer = hear(f, fd);
	assert_int_equal(json_integer_value(json_object_get(answer, "result")), f->calls);
	assert_true(f->calls > 0);
	json_decref(answer);
}

static void answers_echo_their_ids_in_order(void **state)
{
	struct fixture *f = *state;
	int fd = dial(f);

	say(f, fd, COUNT "\r\n\r\n\n");
	say(f, fd, CALL("\"method\": \"count\"") "\n" CALL("\"method\": \"nothing\"") "\n");
	say(f, fd, CALL("\"id\": \"a\", \"method\": \"count\"") "\n");
	say(f, fd, CALL("\"id\": null, \"method\": \"count\""));
	shutdown(fd, SHUT_WR);
	assert_json(hear(f, fd), "{\"id\": 1, \"jsonrpc\": \"2.0\", \"result\": 1}");
	assert_json(hear(f, fd), "{\"id\": \"a\", \"jsonrpc\": \"2.0\", \"result\": 3}");
	assert_json(hear(f, fd), "{\"id\": null, \"jsonrpc\": \"2.0\", \"result\": 4}");
	assert_null(hear(f, fd));
	close(fd);
}

#define ECHO(params) CALL("\"id\": 1, \"method\": \"echo\", \"params\": " params)

static void each_fault_has_its_code_and_cause(void **state)
{
	static const struct {
		const char *message;
		int code;
		const char *cause;
	} cases[] = {
		{"{\"jsonrpc\": \"2.0\", \"method", -32700, "at byte 26"},
		{"\"\xff\"", -32700, "not JSON"},
		{COUNT COUNT, -32700, "end of file expected"},
		{CALL("\"id\": 1, \"id\": 2"), -32700, "duplicate"},
		{ECHO("{\"name\": \"a\\u0000b\"}"), -32700, "u0000"},
		{"1", -32600, "not a JSON-RPC request"},
		{"[]", -32600, "not a JSON-RPC request"},
		{CALL("\"id\": 1, \"method\": 1"), -32600, "Expected string"},
		{CALL("\"id\": [], \"method\": \"count\""), -32600, "\"id\""},
		{CALL("\"id\": 1, \"method\": \"count\", \"param\": {}"), -32600, "param"},
		{"{\"jsonrpc\": \"1.0\", \"id\": 1, \"method\": \"count\"}", -32600, "2.0"},
		{CALL("\"id\": 1, \"method\": \"coun\""), -32601, "\"coun\""},
		{ECHO("[\"a\"]"), -32602, "by name"},
		{ECHO("{}"), -32602, "needs the parameter \"name\""},
		{ECHO("{\"name\": 1}"), -32602, "\"name\" must be a string"},
		{ECHO("{\"name\": \"a\", \"nam\": 1}"), -32602, "no parameter \"nam\""},
		{ECHO("{\"name\": \"a\", \"up\": \"yes\"}"), -32602,
		 "\"up\" must be true or false"},
		{ECHO("{\"name\": \"a\", \"hosts\": [\"a\", 1]}"), -32602, "\"hosts\" must be"},
		{ECHO("{\"name\": \"a\", \"hosts\": \"a\"}"), -32602, "\"hosts\" must be"},
		{ECHO("{\"name\": \"a\", \"rate\": null}"), -32602, "\"rate\" must be"},
		{CALL("\"id\": 1, \"method\": \"decline\""), -32000, "no room??"},
	};
	struct fixture *f = *state;
	int fd = dial(f);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		say(f, fd, cases[i].message);
		say(f, fd, "\n");
		assert_error(hear(f, fd), cases[i].code, cases[i].cause);
	}
	assert_int_equal(f->calls, 0);
	assert_served(f, fd);
	close(fd);
}

static void batches_answer_all_but_notifications(void **state)
{
	struct fixture *f = *state;
	int fd = dial(f);
	json_t *answers;

	say(f, fd, "[" CALL("\"method\": \"count\"") "]\n");
	say(f, fd, "[" CALL("\"method\": \"count\"") ", 1, " COUNT "]\n");
	answers = hear(f, fd);
	assert_int_equal(json_array_size(answers), 2);
	assert_error(json_incref(json_array_get(answers, 0)), -32600, "request");
	assert_json(json_incref(json_array_get(answers, 1)),
		    "{\"id\": 1, \"jsonrpc\": \"2.0\", \"result\": 3}");
	json_decref(answers);

	/* A batch that nobody reads gets no further than its first large answer. */
	say(f, fd, "[" LARGE "," LARGE "]\n");
	turn(f, 100);
	assert_int_equal(f->calls, 4);
	close(fd);
}

static void size_and_nesting_are_limited(void **state)
{
	static char text[4 * RPC_MESSAGE_MAX_BYTES];
	struct fixture *f = *state;
	int fd = dial(f);

	memset(text, ' ', RPC_MESSAGE_MAX_BYTES - strlen(COUNT));
	say(f, fd, text);
	assert_served(f, fd);

	/* One byte more is refused before its line ends, and only once however long that is. */
	say(f, fd, text);
	say(f, fd, " " COUNT);
	assert_error(hear(f, fd), -32600, "at most 65536 bytes");
	memset(text, 'x', sizeof(text) - 1);
	say(f, fd, text);
	say(f, fd, "\n");
	assert_served(f, fd);

	memset(text, '[', 2049);
	text[2049] = '\0';
	say(f, fd, text);
	say(f, fd, "\n");
	assert_error(hear(f, fd), -32700, "depth");
	close(fd);
}

static void slow_clients_stall_no_other(void **state)
{
	struct fixture *f = *state;
	int halfway = dial(f), deaf = dial(f), gone = dial(f), other = dial(f);

	say(f, halfway, "{\"jsonrpc\": \"2.0\", \"id\": 7,");
	for (int i = 0; i < 3; i++)
		say(f, deaf, LARGE "\n");
	say(f, gone, LARGE "\n");
	close(gone);
	turn(f, 100);
	assert_int_equal(f->calls, 2); /* one answer at a time is kept for the deaf one */
	assert_served(f, other);

	say(f, halfway, "\"method\": \"count\"}\n");
	assert_json(hear(f, halfway), "{\"id\": 7, \"jsonrpc\": \"2.0\", \"result\": 4}");
	for (int i = 0; i < 3; i++) {
		json_t *answer = hear(f, deaf);

		assert_int_equal(json_string_length(json_object_get(answer, "result")),
				 LARGE_BYTES);
		json_decref(answer);
	}
	close(halfway);
	close(deaf);
	close(other);
}

static void the_quietest_connection_makes_room(void **state)
{
	struct fixture *f = *state;
	int fds[RPC_CONNECTIONS_MAX + 1];

	for (int i = 0; i < RPC_CONNECTIONS_MAX; i++)
		fds[i] = dial(f);
	assert_served(f, fds[0]);
	fds[RPC_CONNECTIONS_MAX] = dial(f);
	assert_error(hear(f, fds[1]), -32001, "too many connections");
	assert_null(hear(f, fds[1]));
	for (int i = 0; i <= RPC_CONNECTIONS_MAX; i++) {
		if (i != 1)
			assert_served(f, fds[i]);
		close(fds[i]);
	}
}

static void the_socket_is_its_owners_alone(void **state)
{
	struct fixture *f = *state;
	struct error err;
	struct stat file;
	int fd;

	assert_int_equal(stat(f->path, &file), 0);
	assert_int_equal(file.st_mode, S_IFSOCK | 0600);

	/* Even if its mode is later opened. Only root can play a second user. */
	assert_int_equal(chmod(f->directory, 0711) | chmod(f->path, 0666), 0);
	if (geteuid() != 0 || seteuid(65534) != 0)
		return;
	fd = rpc_connect(f->path, RPC_TIMEOUT_NS, &err);
	assert_int_equal(seteuid(0), 0);
	assert_error(hear(f, fd), -32001, "only the user");
	assert_null(hear(f, fd));
	close(fd);
}

static void only_a_dead_socket_is_replaced(void **state)
{
	struct fixture *f = *state;
	struct error err;
	int fd;

	assert_null(rpc_server_create(f->loop, f->path, &err));
	assert_holds(err.text, "in use");
	fd = dial(f);
	assert_served(f, fd);
	close(fd);

	assert_int_equal(unlink(f->path), 0);
	close(creat(f->path, 0600));
	rpc_server_destroy(f->server);
	assert_null(rpc_server_create(f->loop, f->path, &err));
	assert_holds(err.text, "not a socket");
	assert_int_equal(unlink(f->path), 0);

	close(rpc_listen(f->path, &err));
	assert_null(rpc_call(f->path, "count", NULL, RPC_TIMEOUT_NS, &err));
	assert_holds(err.text, "no daemon listens");
	f->server = rpc_server_create(f->loop, f->path, &err);
	assert_non_null(f->server);
}

static void *serve(void *argument)
{
	struct fixture *f = argument;

	while (!f->stop) {
		event_base_loopexit(f->loop, &(struct timeval){.tv_usec = 10000});
		event_base_dispatch(f->loop);
	}
	return NULL;
}

static void the_client_returns_the_result_or_the_cause(void **state)
{
	struct fixture *f = *state;
	json_t *params = json_pack("{s:s}", "name", "\"a\"\n<script>");
	json_t *echoed, *long_text, *declined;
	struct error err;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, serve, f), 0);
	echoed = rpc_call(f->path, "echo", params, RPC_TIMEOUT_NS, &err);
	long_text = rpc_call(f->path, "large", NULL, RPC_TIMEOUT_NS, &err);
	declined = rpc_call(f->path, "decline", NULL, RPC_TIMEOUT_NS, &err);
	f->stop = true;
	pthread_join(thread, NULL);

	assert_json(echoed, "{\"name\": \"\\\"a\\\"\\n<script>\"}");
	assert_int_equal(json_string_length(long_text), LARGE_BYTES);
	assert_null(declined);
	assert_string_equal(err.text, "no room??");
	json_decref(long_text);
	json_decref(params);
}

static void the_client_gives_up_on_a_stuck_daemon(void **state)
{
	struct fixture *f = *state; /* whose loop nobody turns */
	struct error err;

	assert_null(rpc_call(f->path, "count", NULL, 10 * NS_PER_MS, &err));
	assert_holds(err.text, f->path);
	assert_holds(err.text, "stopped or stuck");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(answers_echo_their_ids_in_order),
		TEST(each_fault_has_its_code_and_cause),
		TEST(batches_answer_all_but_notifications),
		TEST(size_and_nesting_are_limited),
		TEST(slow_clients_stall_no_other),
		TEST(the_quietest_connection_makes_room),
		TEST(the_socket_is_its_owners_alone),
		TEST(only_a_dead_socket_is_replaced),
		TEST(the_client_returns_the_result_or_the_cause),
		TEST(the_client_gives_up_on_a_stuck_daemon),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
