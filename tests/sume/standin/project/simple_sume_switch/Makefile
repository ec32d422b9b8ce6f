# As in the flow, Vivado's exit status is lost.
all:
	vivado -mode tcl; true
