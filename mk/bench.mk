# `make bench` runs every scripts/bench/NAME.sh; `make bench BENCH='NAME...'` only those.
# scripts/bench/NAME.c is a program that they use, built as $(BUILD)/bench/NAME.

BENCH ?= $(sort $(basename $(notdir $(wildcard scripts/bench/*.sh))))
BENCH_PROGRAMS := $(patsubst scripts/bench/%.c,$(BUILD)/bench/%,$(wildcard scripts/bench/*.c))

$(BUILD)/bench/%: $(BUILD)/obj/scripts/bench/%.o $(call archives,base)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(LIBS_base) $(LDLIBS) -o $@

.PHONY: bench-programs bench
bench-programs: all workloads $(BENCH_PROGRAMS)

bench: bench-programs
	$(Q)status=0; for name in $(BENCH); do \
		BUILD=$(BUILD) bash scripts/bench/$$name.sh || status=1; \
	done; exit $$status

$(BUILD)/bench/feed-rings: $(call objects,scripts/bench/feed-rings.c) $(call archives,$(call linked,collectors))
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(call system_libs,$(call linked,collectors)) $(LDLIBS) -o $@
