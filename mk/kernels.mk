# `make test-kernels` runs the live tests in QEMU. KERNELS chooses the kernels, TESTS the tests.

KERNELS ?= 5.10 6.1 6.12 6.12-rt tracing 6.16 6.17 6.18 6.19 7.0 7.1 7.2 7.3

.PHONY: test-kernels
test-kernels: all workloads
	$(Q)BUILD=$(BUILD) TESTS='$(TESTS)' scripts/kernels/test $(KERNELS)

$(BUILD)/tests/verifier-budget: $(call objects,tests/verifier/verifier_budget.c)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(call libs,libbpf) $(LDLIBS) -o $@

test-programs test-kernels: $(BUILD)/tests/verifier-budget
