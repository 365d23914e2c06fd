# The generator of captures for scripts/bench/engine.sh, which the end-to-end tests use too.

$(BUILD)/bench/make-capture: $(call objects,scripts/bench/make-capture.c) $(call archives,capture base)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(LIBS_base) $(LDLIBS) -o $@

test-programs: $(BUILD)/bench/make-capture
