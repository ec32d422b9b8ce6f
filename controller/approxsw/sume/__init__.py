"""The NetFPGA-SUME: export to the P4→NetFPGA flow, push to a board, and its driver."""
