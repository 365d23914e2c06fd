# Checks the unwinder at every instruction of a program; tests/e2e/unwind.sh runs it.
$(BUILD)/tests/unwind-steps: $(call objects,tests/steps/unwind_steps.c tests/unit/live_process.c) \
		$(call archives,$(call linked,runtimes))
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(call system_libs,$(call linked,runtimes)) $(LDLIBS) -o $@

test-programs: $(BUILD)/tests/unwind-steps
