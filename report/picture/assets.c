#include "report/picture/assets.h"

#define FILE_OF_PAGE(name) ".incbin \"report/page/" name "\"\n"
#define ASSET(symbol, files)                                                                       \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol          \
		":\n" files ".byte 0\n.popsection")

ASSET(asset_page, FILE_OF_PAGE("page.html"));
ASSET(asset_colours, FILE_OF_PAGE("colours.css"));
ASSET(asset_more_waits_colours, FILE_OF_PAGE("more_waits.css"));
ASSET(asset_styles,
      FILE_OF_PAGE("colours.css") FILE_OF_PAGE("more_waits.css") FILE_OF_PAGE("page.css"));

/* The scripts share one scope, and each may use those before it. */
/* clang-format off */
ASSET(asset_scripts,
      FILE_OF_PAGE("lines.js")
      FILE_OF_PAGE("dom.js")
      FILE_OF_PAGE("tree.js")
      FILE_OF_PAGE("flame.js")
      FILE_OF_PAGE("graph.js")
      FILE_OF_PAGE("explanation.js")
      FILE_OF_PAGE("main.js"));
/* clang-format on */
