/* Ports on sockets, and the loop that forwards between them.
 *
 * A frame socket carries whole frames for one port: a network interface, or the CPU port.
 * Loopback hosts share one UDP socket. Their datagrams start with the far end's IPv4 address and
 * UDP port, and this file plays their network stack: it adds the headers and takes them off.
 * One loopback port can be a gateway, which stands for all other addresses.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#include "core.h"
#include "primitives.h"

#define BATCH 64
#define PORTS 512

#define FAR_END_BYTES 6
#define IPV4_START 14
#define UDP_START 34
#define DATAGRAM_START 42
#define JOB_START (DATAGRAM_START + 4)
#define LOCAL_MAC UINT64_C(0x020000000000)

/* One of `socket` and `loopback_ip` is set. The other is -1 or 0, as is an unused capture. */
struct port {
    int number;
    int socket;
    uint32_t loopback_ip;
    int capture_in, capture_out;
    bool is_gateway;
    uint64_t token, ids; /* A gateway lets in this many job ids, from the token on. */
};

struct batch {
    unsigned count;
    struct mmsghdr messages[BATCH];
    struct iovec vectors[BATCH];
    struct sockaddr_in addresses[BATCH];
    uint8_t buffers[BATCH][MAX_OUTPUT_BYTES];
};

struct server {
    struct core *core;
    int loopback_socket;
    const struct port *ports;
    size_t port_count;
    const struct port *by_number[PORTS], *gateway;
    struct batch in, out;
};

static void prepare(struct batch *batch, unsigned index, size_t start, size_t size) {
    batch->vectors[index] = (struct iovec){batch->buffers[index] + start, size};
    batch->messages[index].msg_hdr = (struct msghdr){
        .msg_name = &batch->addresses[index],
        .msg_namelen = sizeof batch->addresses[index],
        .msg_iov = &batch->vectors[index],
        .msg_iovlen = 1,
    };
}

/* A switch never waits for a receiver: what does not fit is lost. */
static void flush(struct server *server) {
    struct batch *out = &server->out;
    for (unsigned next = 0; next < out->count;) {
        int sent = sendmmsg(server->loopback_socket, out->messages + next, out->count - next,
                            MSG_DONTWAIT);
        next += sent > 0 ? sent : 1;
    }
    out->count = 0;
}

static const struct port *loopback_port(const struct server *server, uint32_t ip) {
    for (size_t i = 0; i < server->port_count; i++) {
        const struct port *port = &server->ports[i];
        if (port->socket < 0 && port->loopback_ip == ip) return port;
    }
    return server->gateway;
}

static void deliver_to_loopback(struct server *server, const struct port *port, const uint8_t *frame,
                                size_t size) {
    const uint8_t *ipv4 = frame + IPV4_START, *udp = frame + UDP_START;
    if (size < DATAGRAM_START || load_bytes(frame + 12, 2) != 0x0800 || ipv4[0] != 0x45 ||
        ipv4[9] != IPPROTO_UDP) {
        return;
    }
    uint32_t ip = load_bytes(ipv4 + 16, 4);
    if (loopback_port(server, ip) != port) return;

    struct batch *out = &server->out;
    uint8_t *buffer = out->buffers[out->count];
    memcpy(buffer, ipv4 + 12, 4);
    memcpy(buffer + 4, udp, 2);
    memcpy(buffer + FAR_END_BYTES, frame + DATAGRAM_START, size - DATAGRAM_START);
    prepare(out, out->count, 0, FAR_END_BYTES + size - DATAGRAM_START);
    out->addresses[out->count] = (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(load_bytes(udp + 2, 2)),
        .sin_addr = {htonl(ip)},
    };
    if (++out->count == BATCH) flush(server);
}

/* Appends a record to a pcap file. If the disk is full, the capture ends and forwarding goes on. */
static void capture(int file, const uint8_t *frame, size_t size) {
    if (file < 0) return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint32_t header[] = {now.tv_sec, now.tv_nsec / 1000, size, size};
    (void)!writev(file, (struct iovec[]){{header, sizeof header}, {(void *)frame, size}}, 2);
}

static void emit(void *context, int number, const uint8_t *frame, size_t size) {
    struct server *server = context;
    const struct port *port = number < PORTS ? server->by_number[number] : NULL;
    if (!port) return;
    capture(port->capture_out, frame, size);
    if (port->socket >= 0) {
        send(port->socket, frame, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    } else {
        deliver_to_loopback(server, port, frame, size);
    }
}

/* A loopback host's MAC address is 02:00 and its IP address. */
static uint64_t mac_of(const struct server *server, uint32_t ip) {
    const struct port *port = loopback_port(server, ip);
    return LOCAL_MAC | (port ? port->loopback_ip : ip);
}

/* Writes headers over the far end's address. */
static void add_headers(const struct server *server, uint8_t *frame, size_t size,
                        const struct sockaddr_in *source) {
    uint8_t *ipv4 = frame + IPV4_START, *udp = frame + UDP_START;
    uint64_t far_end = load_bytes(frame + DATAGRAM_START - FAR_END_BYTES, FAR_END_BYTES);
    uint64_t source_ip = ntohl(source->sin_addr.s_addr), destination_ip = far_end >> 16;

    store_bytes(frame, 6, mac_of(server, destination_ip));
    store_bytes(frame + 6, 8, mac_of(server, source_ip) << 16 | 0x0800);
    store_bytes(ipv4, 4, 0x45000000 | (size - IPV4_START));
    store_bytes(ipv4 + 4, 8, UINT64_C(64) << 24 | IPPROTO_UDP << 16);
    store_bytes(ipv4 + 12, 8, source_ip << 32 | destination_ip);
    store_bytes(ipv4 + 10, 2, csum16(ipv4, UDP_START - IPV4_START));
    store_bytes(udp, 4, (uint64_t)ntohs(source->sin_port) << 16 | (far_end & 0xFFFF));
    store_bytes(udp + 4, 4, (size - UDP_START) << 16);
}

/* The port by which a datagram comes in, if any. A gateway never leads back out. */
static const struct port *entrance(const struct server *server, const uint8_t *frame, size_t size,
                                   const struct sockaddr_in *source) {
    const struct port *port = loopback_port(server, ntohl(source->sin_addr.s_addr));
    if (!port || size < DATAGRAM_START) return NULL;
    if (!port->is_gateway) return port;
    bool has_token = size >= JOB_START + 8 && load_bytes(frame + JOB_START, 8) - port->token < port->ids;
    uint32_t destination_ip = load_bytes(frame + DATAGRAM_START - FAR_END_BYTES, 4);
    return has_token && loopback_port(server, destination_ip) != port ? port : NULL;
}

/* `port` is NULL for the loopback socket. */
static void forward_batch(struct server *server, int socket, const struct port *port) {
    struct batch *in = &server->in;
    size_t start = port ? 0 : DATAGRAM_START - FAR_END_BYTES;
    /* One byte over the limit, so that the core sees a longer frame as too long. */
    for (unsigned i = 0; i < BATCH; i++) prepare(in, i, start, MAX_FRAME_BYTES + 1 - start);
    int count = recvmmsg(socket, in->messages, BATCH, MSG_DONTWAIT, NULL);

    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t microseconds = (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;

    core_lock(server->core);
    for (int i = 0; i < count; i++) {
        size_t size = start + in->messages[i].msg_len;
        const struct port *arrival = port ? port : entrance(server, in->buffers[i], size, &in->addresses[i]);
        if (!arrival) continue;
        if (!port) add_headers(server, in->buffers[i], size, &in->addresses[i]);
        capture(arrival->capture_in, in->buffers[i], size);
        core_process(server->core, arrival->number, in->buffers[i], size, microseconds, emit, server);
    }
    core_unlock(server->core);
    flush(server);
}

static int forward_until_hangup(struct server *server) {
    size_t count = server->port_count;
    struct pollfd sockets[PORTS + 1];
    for (size_t i = 0; i < count; i++) {
        sockets[i] = (struct pollfd){.fd = server->ports[i].socket, .events = POLLIN};
    }
    sockets[count] = (struct pollfd){.fd = server->loopback_socket, .events = POLLIN};

    for (;;) {
        if (poll(sockets, count + 1, -1) < 0) {
            if (errno == EINTR) continue;
            return errno;
        }
        for (size_t i = 0; i <= count; i++) {
            if (sockets[i].revents & (POLLHUP | POLLNVAL)) return 0;
            if (sockets[i].revents) {
                forward_batch(server, sockets[i].fd, i < count ? &server->ports[i] : NULL);
            }
        }
    }
}

/* Forwards until the far end of a socket, the CPU port's, is closed. Returns 0 or an errno. */
int core_serve(struct core *core, int loopback_socket, const struct port *ports, size_t port_count) {
    if (port_count > PORTS) return EINVAL;
    struct server *server = calloc(1, sizeof *server);
    if (!server) return ENOMEM;
    server->core = core;
    server->loopback_socket = loopback_socket;
    server->ports = ports;
    server->port_count = port_count;
    for (size_t i = 0; i < port_count; i++) {
        server->by_number[(unsigned)ports[i].number % PORTS] = &ports[i];
        if (ports[i].is_gateway) server->gateway = &ports[i];
    }

    int error = forward_until_hangup(server);
    free(server);
    return error;
}
