#include "report/picture/assets.h"

#define FILE_OF_PAGE(name) ".incbin \"report/page/" name "\"\n"
#define ASSET(symbol, files)                                                                       \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol          \
		":\n" files ".byte 0\n.popsection")

ASSET(asset_page, FILE_OF_PAGE("page.html"));
ASSET(asset_svg_styles, FILE_OF_PAGE("svg.css") FILE_OF_PAGE("colours.css"));
ASSET(asset_more_waits_colours, FILE_OF_PAGE("more_waits.css"));
ASSET(asset_styles, FILE_OF_PAGE("colours.css") FILE_OF_PAGE("more_waits.css")
			    FILE_OF_PAGE("page.css") FILE_OF_PAGE("time.css"));

/* The scripts share one scope. While one is being loaded, it may use only those before it. */
/* clang-format off */
ASSET(asset_scripts,
      FILE_OF_PAGE("format.js")
      FILE_OF_PAGE("matcher.js")
      FILE_OF_PAGE("dom.js")
      FILE_OF_PAGE("data.js")
      FILE_OF_PAGE("lines.js")
      FILE_OF_PAGE("tree.js")
      FILE_OF_PAGE("zoom.js")
      FILE_OF_PAGE("state.js")
      FILE_OF_PAGE("arrows.js")
      FILE_OF_PAGE("selection.js")
      FILE_OF_PAGE("selection_bar.js")
      FILE_OF_PAGE("causes.js")
      FILE_OF_PAGE("axis.js")
      FILE_OF_PAGE("cases.js")
      FILE_OF_PAGE("strip.js")
      FILE_OF_PAGE("waterfall.js")
      FILE_OF_PAGE("cells.js")
      FILE_OF_PAGE("search.js")
      FILE_OF_PAGE("flame.js")
      FILE_OF_PAGE("graph_layout.js")
      FILE_OF_PAGE("graph.js")
      FILE_OF_PAGE("main.js"));
ASSET(asset_svg_script,
      FILE_OF_PAGE("format.js")
      FILE_OF_PAGE("matcher.js")
      FILE_OF_PAGE("dom.js")
      FILE_OF_PAGE("svg.js"));
/* clang-format on */
