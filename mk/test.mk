# `make test` runs everything; `make test TESTS='unit collapse'` only those files of tests/e2e.

UNIT_SOURCES := $(call sources,tests/unit)
WORKLOADS := $(patsubst testdata/workloads/%.c,$(BUILD)/workloads/%,$(wildcard testdata/workloads/*.c))
# Workloads stand for other people's programs: optimized, no frame pointers, never sanitized.
WORKLOAD_CC ?= $(CC)
WORKLOAD_CFLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls \
	-pthread -Wall -Wextra $(if $(WERROR),-Werror)

$(BUILD)/tests/unit: $(call objects,$(UNIT_SOURCES)) $(call archives,$(FOLDERS))
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(call system_libs,$(FOLDERS)) $(call libs,cunit) $(LDLIBS) -o $@

$(BUILD)/workloads/%: testdata/workloads/%.c
	$(call say,CC)
	$(Q)$(WORKLOAD_CC) -I. $(WORKLOAD_CFLAGS) -MMD -MP $< -o $@

.PHONY: workloads test-programs test
workloads: $(WORKLOADS)
test-programs: all workloads $(BUILD)/tests/unit

test: test-programs
	$(Q)BUILD=$(BUILD) tests/run $(TESTS)

.PHONY: test-incidents
test-incidents: all
	$(Q)WAKECHAIN=$(BUILD)/wakechain tests/incidents/score $(INCIDENTS)
