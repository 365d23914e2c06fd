/* The files of report/page, built into the program as strings. */
#pragma once

extern const char asset_page[], asset_styles[], asset_scripts[], asset_svg_styles[],
	asset_svg_script[], asset_more_waits_colours[];
