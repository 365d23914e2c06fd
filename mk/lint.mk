# What scripts/lint asks of make, which knows each file's flags and the arrows between folders.

# The analyzer's default budget doubles the time for the few functions that use it up.
TIDY = clang-tidy --quiet $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=40000 \
	-fno-caret-diagnostics)

tidy/bpf/%: bpf/%
	$(Q)$(TIDY) $< -- $(BPF_CFLAGS)

tidy/testdata/%: testdata/%
	$(Q)$(TIDY) $< -- -I. $(WORKLOAD_CFLAGS)

tidy/%: %
	$(Q)$(TIDY) $< -- $(ALL_CPPFLAGS) -std=gnu11

$(addprefix tidy/,$(call sources,collectors)): $(SKELETONS)

.PHONY: print-arrows lint
print-arrows:
	@$(foreach folder,$(FOLDERS),echo $(folder) $(USES_$(folder));)

lint:
	$(Q)scripts/lint

PRODUCT_SOURCES = $(foreach folder,$(FOLDERS) bpf,$(call sources,$(folder)))
PRODUCT_HEADERS = $(shell find $(FOLDERS) bpf -name '*.h')

.PHONY: find-circles
find-circles: $(call objects,$(filter-out bpf/%,$(PRODUCT_SOURCES)))
	$(Q)scripts/find-circles $(BUILD)/obj $(PRODUCT_SOURCES) $(PRODUCT_HEADERS)
