#include "reduce/host/lib/vhost_user.h"

#include <errno.h>
#include <linux/vhost_types.h>
#include <linux/virtio_config.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "reduce/host/lib/descriptor.h"

enum request {
	GET_FEATURES = 1,
	SET_FEATURES = 2,
	SET_OWNER = 3,
	SET_MEM_TABLE = 5,
	SET_VRING_NUM = 8,
	SET_VRING_ADDR = 9,
	SET_VRING_BASE = 10,
	SET_VRING_KICK = 12,
	SET_VRING_CALL = 13,
};

#define FLAG_VERSION 1
#define FLAG_REPLY 4
#define VRING_NO_FD 0x100
#define FEATURES (UINT64_C(1) << VIRTIO_F_VERSION_1)
#define NO_FD (-1)

struct header {
	uint32_t request, flags, size;
};

struct memory_table {
	uint32_t region_count, padding;
	uint64_t guest_address, size, user_address, file_offset;
};

struct session {
	int socket;
	uint64_t deadline_ns;
	struct error *err;
};

static bool closed(const struct session *session)
{
	return error_set(session->err, "the switch closed the connection during set-up");
}

/* The whole handshake fits the socket's buffer, so this never has to wait. */
static bool tell(const struct session *session, enum request request, const void *body, size_t size,
		 int fd)
{
	struct header header = {request, FLAG_VERSION, size};
	struct iovec parts[] = {{&header, sizeof(header)}, {(void *)body, size}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};

	if (fd != NO_FD) {
		struct cmsghdr rights = {CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};

		memcpy(control, &rights, sizeof(rights));
		memcpy(control + CMSG_LEN(0), &fd, sizeof(fd));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	if (sendmsg(session->socket, &message, MSG_NOSIGNAL) >= 0)
		return true;
	if (errno == EPIPE || errno == ECONNRESET)
		return closed(session);
	return error_set(session->err, "cannot send request %d: %m", request);
}

static bool hear(const struct session *session, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		struct pollfd readable = {.fd = session->socket, .events = POLLIN};
		ssize_t got = recv(session->socket, (char *)to + done, size - done, 0);

		if (got > 0)
			done += got;
		else if (got == 0 || errno != EAGAIN)
			return closed(session);
		else if (clock_now_ns() < session->deadline_ns)
			descriptor_poll(&readable, 1, session->deadline_ns);
		else
			return error_set(session->err, "no answer; is the switch stopped?");
	}
	return true;
}

static bool check_features(const struct session *session)
{
	struct header reply;
	uint64_t offered;

	if (!tell(session, GET_FEATURES, NULL, 0, NO_FD) || !hear(session, &reply, sizeof(reply)))
		return false;
	if (reply.request != GET_FEATURES || !(reply.flags & FLAG_REPLY) ||
	    reply.size != sizeof(offered))
		return error_set(session->err, "the answer is not vhost-user; check SUMWIRE_VHOST");
	if (!hear(session, &offered, sizeof(offered)))
		return false;
	return (offered & FEATURES) == FEATURES ||
	       error_set(session->err, "the back end does not offer virtio 1.0");
}

static bool give_memory(const struct session *session, const struct vhost_device *device)
{
	struct memory_table table = {
		.region_count = 1,
		.size = device->memory_bytes,
		.user_address = (uintptr_t)device->memory,
	};

	return tell(session, SET_MEM_TABLE, &table, sizeof(table), device->memory_fd);
}

static bool give_queue(const struct session *session, const struct vhost_device *device,
		       unsigned index)
{
	const struct virtqueue *queue = &device->queues[index];
	struct vhost_vring_state size = {index, queue->ring.num}, base = {index, 0};
	struct vhost_vring_addr rings = {
		.index = index,
		.desc_user_addr = (uintptr_t)queue->ring.desc,
		.used_user_addr = (uintptr_t)queue->ring.used,
		.avail_user_addr = (uintptr_t)queue->ring.avail,
	};
	uint64_t call = index | (queue->call_fd == NO_FD ? VRING_NO_FD : 0), kick = index;

	/* The kick descriptor goes last, because it starts the queue. */
	return tell(session, SET_VRING_NUM, &size, sizeof(size), NO_FD) &&
	       tell(session, SET_VRING_BASE, &base, sizeof(base), NO_FD) &&
	       tell(session, SET_VRING_ADDR, &rings, sizeof(rings), NO_FD) &&
	       tell(session, SET_VRING_CALL, &call, sizeof(call), queue->call_fd) &&
	       tell(session, SET_VRING_KICK, &kick, sizeof(kick), queue->kick_fd);
}

static bool give_device(const struct session *session, const struct vhost_device *device)
{
	uint64_t features = FEATURES;

	return tell(session, SET_OWNER, NULL, 0, NO_FD) &&
	       tell(session, SET_FEATURES, &features, sizeof(features), NO_FD) &&
	       give_memory(session, device) && give_queue(session, device, VHOST_RX) &&
	       give_queue(session, device, VHOST_TX);
}

/* No setting is acknowledged, but an answer to the last question shows all were taken. */
static bool shake_hands(const struct session *session, const struct vhost_device *device)
{
	return check_features(session) && give_device(session, device) && check_features(session);
}

static bool dial(const struct session *session, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t length = strlen(path);

	if (length >= sizeof(address.sun_path))
		return error_set(session->err,
				 "the path has %zu bytes, and a socket's may have %zu; use a "
				 "shorter directory",
				 length, sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, length + 1);
	while (connect(session->socket, (struct sockaddr *)&address, sizeof(address)) < 0) {
		if (errno != EAGAIN || clock_now_ns() >= session->deadline_ns)
			return error_set(session->err,
					 "cannot connect: %m; is the switch running?");
		poll(NULL, 0, 1); /* a full backlog cannot be polled for */
	}
	return true;
}

typedef bool greeting(const struct session *session, const struct vhost_device *device);

static int call(const char *path, greeting *greet, const struct vhost_device *device,
		uint64_t deadline_ns, struct error *err)
{
	struct session session = {
		.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.deadline_ns = deadline_ns,
		.err = err,
	};

	if (session.socket < 0) {
		error_format(err, "cannot make a socket: %m");
		return -1;
	}
	if (dial(&session, path) && greet(&session, device))
		return session.socket;
	close(session.socket);
	return -1;
}

int vhost_user_connect(const char *path, const struct vhost_device *device, uint64_t deadline_ns,
		       struct error *err)
{
	return call(path, shake_hands, device, deadline_ns, err);
}

int vhost_user_reconnect(const char *path, const struct vhost_device *device)
{
	struct error ignored;

	return call(path, give_device, device, 0, &ignored);
}
