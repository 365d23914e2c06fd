# Zydis, the x86 disassembler, is linked only where funclatency's code is: it has no static library.

$(BUILD)/wakechain-funclatency $(BUILD)/tests/% $(BUILD)/fuzz/%: \
	LIBS_collectors += $(if $(filter x86_64,$(ARCH)),-lZydis)

$(BUILD)/tests/list-sites: $(call objects,tests/exits/list_sites.c) \
		$(call archives,$(call linked,collectors))
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(call system_libs,$(call linked,collectors)) $(LDLIBS) -o $@

test-programs: $(BUILD)/tests/list-sites

$(BUILD)/workloads/unwinds: WORKLOAD_CFLAGS += -foptimize-sibling-calls
