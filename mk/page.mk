# The compiler's dependency files do not list what the assembler includes.

$(call objects,report/picture/assets.c): $(wildcard report/page/*)
