SIMULATION = nf_sume_sdnet_ip/SimpleSumeSwitch

all:
	cd testdata && python2 gen_testdata.py
	cd $(SUME_SDNET)/bin && python2 -c "import extern_data as e; e.extern_data['row_add']"
	test -f $(SUME_SDNET)/templates/externs/row_add/hdl/EXTERN_row_add_template.v
	mkdir -p $(SIMULATION) sw
	cp -r $(SUME_SDNET)/templates/api/. sw/CLI
	touch sw/CLI/libcam.so
	echo 'test "$$STANDIN_FAULT" = mismatch && echo "ERROR: TEST FAILED" || echo "INFO: TEST PASSED"' \
		> $(SIMULATION)/vivado_sim.bash

config_writes:
	cp src/commands.txt testdata/config_writes.sh

install_sdnet:
