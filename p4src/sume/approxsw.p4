// ApproxSW for the NetFPGA-SUME, through the P4->NetFPGA flow.

#include <core.p4>
#include <sume_switch.p4>

#include "sume/externs.p4"
#include "sume/pipeline.p4"

SimpleSumeSwitch(TopParser(), TopPipe(), TopDeparser()) main;
