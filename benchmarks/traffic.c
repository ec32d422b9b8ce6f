/* A traffic generator, and the least that a relay on loopback could do. `switch.py` builds it. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define BATCH 64
#define DATAGRAM_BYTES 2048
#define PATIENCE_MILLISECONDS 1000

static char buffers[BATCH][DATAGRAM_BYTES];
static struct iovec vectors[BATCH];
static struct mmsghdr messages[BATCH];
static struct sockaddr_in addresses[BATCH];

static int receive(int socket, int flags) {
    for (int i = 0; i < BATCH; i++) {
        vectors[i] = (struct iovec){buffers[i], DATAGRAM_BYTES};
        messages[i].msg_hdr = (struct msghdr){&addresses[i], sizeof *addresses, &vectors[i], 1};
    }
    return recvmmsg(socket, messages, BATCH, flags, NULL);
}

/* Sends `count` datagrams of `size` bytes, with at most `window` on their way, so that no queue
 * overflows. Returns the number that arrived at `sink`. */
long pump(int source, int sink, char *datagrams, long size, long count, long window) {
    long sent = 0, arrived = 0;
    while (arrived < count) {
        int due = 0;
        for (; due < BATCH && sent + due < count && sent + due - arrived < window; due++) {
            vectors[due] = (struct iovec){datagrams + (sent + due) * size, size};
            messages[due].msg_hdr = (struct msghdr){.msg_iov = &vectors[due], .msg_iovlen = 1};
        }
        int taken = due ? sendmmsg(source, messages, due, 0) : 0;
        if (taken < 0) break;
        sent += taken;
        if (!due && poll(&(struct pollfd){sink, POLLIN}, 1, PATIENCE_MILLISECONDS) <= 0) break;
        for (int got; (got = receive(sink, MSG_DONTWAIT)) > 0;) arrived += got;
    }
    return arrived;
}

/* Sends each datagram on to the address in its first six bytes, for ever. */
void relay(int socket) {
    for (int count; (count = receive(socket, MSG_WAITFORONE)) > 0;) {
        for (int i = 0; i < count; i++) {
            memcpy(&addresses[i].sin_addr, buffers[i], 4);
            memcpy(&addresses[i].sin_port, buffers[i] + 4, 2);
            vectors[i].iov_len = messages[i].msg_len;
        }
        sendmmsg(socket, messages, count, 0);
    }
}
