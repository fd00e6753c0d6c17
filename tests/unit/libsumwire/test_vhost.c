/* The vhost-user front end against a back end that the test plays by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <linux/vhost_types.h>
#include <linux/virtio_ring.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "reduce/libsumwire/descriptor.h"
#include "reduce/libsumwire/netdev/netdev.h"
#include "reduce/wire/frame.h"

#define NET_HEADER 12

enum {
	RX,
	TX
};

static const struct wire_endpoint host = {IPV4(198, 18, 0, 1), 50000, 0, {{2, 0, 0, 0, 0, 1}}};
static const struct wire_endpoint hub = {IPV4(198, 19, 0, 1), WIRE_UDP_PORT, 0, {{2, 9}}};

static struct back_end {
	char directory[32];
	struct sockaddr_un address;
	int listener, socket, memory_fd, kick_fd[2], call_fd[2];
	uint8_t *memory;
	uint64_t memory_bytes, front_address;
	struct vring rings[2];
	struct netdev *front;
	unsigned delivered;
} back;

union body {
	uint64_t words[5];
	struct vhost_vring_state state;
	struct vhost_vring_addr rings;
};

static void *translate(uint64_t front_address)
{
	return back.memory + (front_address - back.front_address);
}

static void apply_request(uint32_t request, const union body *body, int fd)
{
	unsigned queue = body->state.index & 1;

	if (request == 5) { /* SET_MEM_TABLE */
		back.memory_fd = fd;
		back.memory_bytes = body->words[2];
		back.front_address = body->words[3];
		back.memory = mmap(NULL, body->words[2], PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	} else if (request == 8) { /* SET_VRING_NUM */
		back.rings[queue].num = body->state.num;
	} else if (request == 9) { /* SET_VRING_ADDR */
		back.rings[queue].desc = translate(body->rings.desc_user_addr);
		back.rings[queue].avail = translate(body->rings.avail_user_addr);
		back.rings[queue].used = translate(body->rings.used_user_addr);
	} else if (request == 12) { /* SET_VRING_KICK */
		back.kick_fd[queue] = fd;
	} else if (request == 13) { /* SET_VRING_CALL */
		back.call_fd[queue] = fd;
	}
}

static void *shake_hands(void *argument UNUSED)
{
	static const uint32_t version_1_alone[] = {1, 5, 8, 0, 1};

	back.socket = accept(back.listener, NULL, NULL);
	for (unsigned answers = 0; answers < 2;) {
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
		uint32_t header[3];
		struct iovec part = {header, sizeof(header)};
		struct msghdr message = {NULL, 0, &part, 1, control, sizeof(control), 0};
		union body body = {0};
		int fd = -1;

		if (recvmsg(back.socket, &message, 0) <= 0 ||
		    (header[2] && read(back.socket, &body, MIN(header[2], sizeof(body))) <= 0))
			break;
		if (message.msg_controllen)
			memcpy(&fd, control + CMSG_LEN(0), sizeof(fd));
		if (header[0] == 1) /* GET_FEATURES */
			answers += write(back.socket, version_1_alone, sizeof(version_1_alone)) > 0;
		apply_request(header[0], &body, fd);
	}
	return NULL;
}

static struct netdev *attach(uint64_t timeout_ns, struct error *err)
{
	struct netdev_config config = {back.address.sun_path, NULL, host, 9000};

	return vhost_netdev_open(&config, clock_now_ns() + timeout_ns, err);
}

static int start_listening(void **state UNUSED)
{
	back = (struct back_end){.directory = "/tmp/sumwire-test-XXXXXX", .address = {AF_UNIX, ""}};
	assert_non_null(mkdtemp(back.directory));
	snprintf(back.address.sun_path, sizeof(back.address.sun_path), "%s/v", back.directory);
	back.listener = socket(AF_UNIX, SOCK_STREAM, 0);
	return bind(back.listener, (struct sockaddr *)&back.address, sizeof(back.address)) ||
	       listen(back.listener, 1);
}

static int start_device(void **state)
{
	pthread_t thread;
	struct error err;

	assert_int_equal(start_listening(state), 0);
	pthread_create(&thread, NULL, shake_hands, NULL);
	back.front = attach(60 * NS_PER_S, &err);
	pthread_join(thread, NULL);
	return !back.front;
}

static int stop(void **state UNUSED)
{
	if (back.front)
		back.front->ops->close(back.front);
	return close(back.listener) || unlink(back.address.sun_path) || rmdir(back.directory);
}

/* The next buffer that the front end offers, which goes straight back as used. */
static uint8_t *use(unsigned queue, uint32_t written)
{
	struct vring *ring = &back.rings[queue];
	uint16_t at = ring->used->idx % ring->num, id = ring->avail->ring[at];

	assert_int_not_equal(ring->used->idx, ring->avail->idx);
	ring->used->ring[at] = (struct vring_used_elem){id, written};
	ring->used->idx++;
	return back.memory + ring->desc[id].addr + NET_HEADER;
}

static void arrive(const struct wire_endpoint *from, const struct wire_endpoint *to)
{
	uint8_t *frame = use(RX, NET_HEADER + NETDEV_HEADER_BYTES + 3);

	memcpy(frame + wire_frame_write(frame, from, to, 3), "ok", 3);
}

static void count(void *context UNUSED, const void *datagram, size_t length, unsigned marks UNUSED,
		  const struct wire_endpoint *from UNUSED)
{
	assert_int_equal(length, 3);
	assert_string_equal(datagram, "ok");
	back.delivered++;
}

static void *send_one(void)
{
	void *datagram = back.front->io.claim(back.front);

	if (datagram)
		back.front->io.send(back.front, &hub, 100);
	back.front->burst_bytes = 0;
	back.front->ops->flush(back.front);
	return datagram;
}

static uint64_t kicks(unsigned queue)
{
	eventfd_t value = 0;

	eventfd_read(back.kick_fd[queue], &value);
	return value;
}

static void memory_cannot_shrink(void **state UNUSED)
{
	assert_true(fcntl(back.memory_fd, F_GET_SEALS) & F_SEAL_SHRINK);
	assert_int_equal(lseek(back.memory_fd, 0, SEEK_END), back.memory_bytes);
}

static void sends_and_kicks_only_a_sleeper(void **state UNUSED)
{
	struct wire_datagram datagram;

	send_one();
	assert_int_equal(kicks(TX), 1);
	assert_int_equal(wire_frame_read(use(TX, 0), 142, 142, &datagram), WIRE_FRAME_OURS);
	assert_true(wire_endpoint_equal(&datagram.from, &host));
	assert_true(wire_endpoint_equal(&datagram.to, &hub));
	back.front->ops->flush(back.front);
	back.rings[TX].used->flags = VRING_USED_F_NO_NOTIFY;
	send_one();
	assert_int_equal(kicks(TX), 0);
}

static void reuses_the_hottest_buffer_and_fills_up(void **state UNUSED)
{
	void *first = send_one();

	for (unsigned i = 0; i < 70000; i++) { /* past the wrap of the indices */
		use(TX, 0);
		assert_ptr_equal(send_one(), first);
	}
	for (unsigned i = 1; i < back.rings[TX].num; i++)
		assert_non_null(send_one());
	assert_null(send_one());
	use(TX, 0);
	assert_ptr_equal(send_one(), first);
}

static void keeps_a_retained_datagram_until_its_release(void **state UNUSED)
{
	const struct datagram_io *io = &back.front->io;
	char *kept = send_one();
	unsigned retained = 1;

	assert_true(io->retain(back.front, kept));
	for (unsigned i = 0; i < 1000; i++) {
		use(TX, 0);

		char *other = send_one();

		assert_non_null(other); /* it refuses to retain the last buffers */
		assert_ptr_not_equal(other, kept);
		retained += io->retain(back.front, other);
	}
	assert_in_range(retained, 128, 255);
	io->release(back.front, kept + 99);
	assert_ptr_equal(send_one(), kept);
}

static void a_release_does_not_free_what_is_still_posted(void **state UNUSED)
{
	void *first = send_one();

	assert_true(back.front->io.retain(back.front, first));
	back.front->io.release(back.front, first);
	assert_ptr_not_equal(send_one(), first);
	use(TX, 0);
	assert_ptr_equal(send_one(), first);
}

static uint16_t on_offer(void)
{
	return back.rings[RX].avail->idx - back.rings[RX].used->idx;
}

static void offers_as_many_buffers_as_are_wanted(void **state UNUSED)
{
	back.front->rx_wanted = 10;
	for (unsigned i = 0; i < 1000; i++) {
		arrive(&hub, &host);
		back.front->ops->receive(back.front, count, NULL);
	}
	assert_int_equal(on_offer(), 10);
	back.front->rx_wanted = UINT32_MAX;
	back.front->ops->flush(back.front);
	assert_int_equal(on_offer(), back.rings[RX].num);
}

static void takes_only_its_own_frames(void **state UNUSED)
{
	struct wire_endpoint neighbour = host, stranger = hub, group = wire_group();

	neighbour.mac.bytes[5]++;
	stranger.udp_port++;
	for (unsigned i = 0; i < 1000; i++) { /* so every buffer must have been offered again */
		arrive(&hub, &neighbour);
		arrive(&stranger, &host);
		arrive(&neighbour, &group);
		use(RX, 3);
		use(RX, UINT32_MAX);
		arrive(&hub, &host);
		back.front->ops->receive(back.front, count, NULL);
	}
	assert_int_equal(back.delivered, 1000);
}

static void wants_calls_only_to_sleep(void **state UNUSED)
{
	assert_int_equal(back.rings[RX].avail->flags, VRING_AVAIL_F_NO_INTERRUPT);
	assert_true(back.front->ops->arm(back.front));
	assert_int_equal(back.rings[RX].avail->flags, 0);
	arrive(&hub, &host);
	assert_false(back.front->ops->arm(back.front));
	back.front->ops->receive(back.front, count, NULL);
	assert_int_equal(back.rings[RX].avail->flags, VRING_AVAIL_F_NO_INTERRUPT);
	assert_int_equal(back.rings[TX].avail->flags, VRING_AVAIL_F_NO_INTERRUPT);
}

static int poll_front(void)
{
	int ready = poll(back.front->fds, NETDEV_FDS, 0);

	back.front->ops->polled(back.front, back.front->fds);
	return ready;
}

static void hears_calls_and_the_hangup(void **state UNUSED)
{
	struct error why;

	descriptor_signal(back.call_fd[RX]);
	assert_int_equal(poll_front(), 1);
	assert_int_equal(poll_front(), 0);
	assert_false(back.front->ops->diagnose(back.front, NS_PER_S, &why));
	close(back.socket);
	assert_int_equal(poll_front(), 1);
	assert_true(back.front->ops->diagnose(back.front, NS_PER_S, &why));
	assert_non_null(strstr(why.text, "the switch is gone"));
}

static void gives_up_on_a_silent_back_end(void **state UNUSED)
{
	struct error err;

	assert_null(attach(20 * NS_PER_MS, &err));
	assert_non_null(strstr(err.text, "no answer"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(memory_cannot_shrink, start_device, stop),
		cmocka_unit_test_setup_teardown(sends_and_kicks_only_a_sleeper, start_device, stop),
		cmocka_unit_test_setup_teardown(reuses_the_hottest_buffer_and_fills_up,
						start_device, stop),
		cmocka_unit_test_setup_teardown(keeps_a_retained_datagram_until_its_release,
						start_device, stop),
		cmocka_unit_test_setup_teardown(a_release_does_not_free_what_is_still_posted,
						start_device, stop),
		cmocka_unit_test_setup_teardown(offers_as_many_buffers_as_are_wanted, start_device,
						stop),
		cmocka_unit_test_setup_teardown(takes_only_its_own_frames, start_device, stop),
		cmocka_unit_test_setup_teardown(wants_calls_only_to_sleep, start_device, stop),
		cmocka_unit_test_setup_teardown(hears_calls_and_the_hangup, start_device, stop),
		cmocka_unit_test_setup_teardown(gives_up_on_a_silent_back_end, start_listening,
						stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
