"""A stand-in for the P4→NetFPGA flow and a board. `STANDIN_FAULT` makes it fail as they do."""
