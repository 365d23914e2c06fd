# libdeflate inflates compressed DWARF several times faster than zlib.
LIBS_symbolize += -ldeflate
