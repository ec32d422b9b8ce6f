// The deparser's statements, for each target to include in its own.

packet.emit(hdr.ethernet);
packet.emit(hdr.ipv4);
packet.emit(hdr.udp);
packet.emit(hdr.approxsw);
packet.emit(hdr.probe);
packet.emit(hdr.page);
