# `make fuzz` builds tests/fuzz/NAME_fuzz.c with libFuzzer, ASan and UBSan, and runs each from its
# seeds in testdata/fuzz/NAME/. What they find, and the corpus that grows, stay in $(FUZZ_BUILD).
#
#   make fuzz FUZZ='capture folded' FUZZ_FLAGS=-max_total_time=300

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_BUILD ?= build-fuzz
FUZZ_FLAGS ?= -seed=1 -runs=50000 -max_total_time=4
SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

# A target links only the folders that it includes, and what those use.
included_folders = $(filter $(FOLDERS),$(shell sed -n 's|^.include "\([a-z]*\)/.*|\1|p' $(1)))

define fuzz_rule
$(BUILD)/fuzz/$(1): $(call objects,tests/fuzz/$(1)_fuzz.c) $(call archives,$(2))
	$$(call say,LINK)
	$$(Q)$$(CC) $$(ALL_LDFLAGS) -fsanitize=fuzzer $$^ $$(call system_libs,$(2)) $$(LDLIBS) -o $$@
endef

$(foreach name,$(FUZZ),$(eval $(call fuzz_rule,$(name),$(call linked,$(call \
	included_folders,tests/fuzz/$(name)_fuzz.c)))))
$(BUILD)/obj/tests/fuzz/%.o: WARNINGS += -Wno-missing-prototypes

.PHONY: fuzzers fuzz
fuzzers:
	$(Q)$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(CLANG) \
		CFLAGS='$(SANITIZE_CFLAGS) -fsanitize=fuzzer-no-link' $(FUZZ:%=$(FUZZ_BUILD)/fuzz/%)

fuzz: $(FUZZ:%=fuzz-%)

fuzz-%: fuzzers
	$(Q)scripts/fuzz $(FUZZ_BUILD) $* $(FUZZ_FLAGS)
