// Our own declaration of SimpleSumeSwitch, so that p4test can check the program. The real one comes
// with SDNet, and this one is never exported.

#include "sume_metadata.p4"

parser Parser<H, M, D>(packet_in packet, out H headers, out M meta, out D digest,
                       inout sume_metadata_t sume);

control Pipe<H, M, D>(inout H headers, inout M meta, inout D digest, inout sume_metadata_t sume);

control Deparser<H, M, D>(packet_out packet, in H headers, in M meta, inout D digest,
                          inout sume_metadata_t sume);

package SimpleSumeSwitch<H, M, D>(Parser<H, M, D> parse, Pipe<H, M, D> pipe,
                                  Deparser<H, M, D> deparse);
