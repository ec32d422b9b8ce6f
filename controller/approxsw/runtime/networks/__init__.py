"""The networks that a job can run on: loopback, Mininet, or a NetFPGA-SUME."""
