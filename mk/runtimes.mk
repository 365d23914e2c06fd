# `make test-runtimes` runs the tests of each language runtime on the versions that RUNTIMES lists.

RUNTIMES ?= $(addprefix python=,3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15) $(addprefix java=,11 21 25) \
	$(addprefix php=,7.4 8.0 8.1 8.5) $(addprefix node=,18 22 24 26) $(addprefix ruby=,3.2 3.3 3.4 4.0) \
	$(addprefix go=,1.18 1.20 1.21 1.22 1.23 1.24 1.25 1.26)

.PHONY: test-runtimes
test-runtimes: all
	$(Q)BUILD=$(BUILD) scripts/runtimes/test $(RUNTIMES)
