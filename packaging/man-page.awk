# Turns --help into a manual page. The text is: usage lines, a summary, options (or verbs) under
# optional headings, paragraphs, "Examples:" and "Overhead: ...".

function roff(text,    parts, count, i, out) {
	count = split(text, parts, "")
	for (i = 1; i <= count; i++)
		out = out (parts[i] in escape ? escape[parts[i]] : parts[i])
	return "\\&" out
}

function trim(text) {
	sub(/^ +/, "", text)
	return text
}

function add(section, line) {
	body[section] = body[section] line "\n"
}

# "  -o, --output=FILE    Write to FILE" becomes a tagged paragraph.
function add_entry(section, line,    gap) {
	line = trim(line)
	gap = index(line "  ", "  ")
	add(section, ".TP\n\\fB" roff(substr(line, 1, gap - 1)) "\\fR")
	if (gap <= length(line))
		add(section, roff(trim(substr(line, gap))))
}

function add_prose(line,    indented) {
	indented = line ~ /^  /
	if (after_blank)
		add(section, ".PP")
	if (section == "EXAMPLES" && line ~ /^  [^ ]/)
		add(section, ".TP\n\\fB" roff(trim(line)) "\\fR")
	else if (section == "EXAMPLES" || !indented)
		add(section, roff(trim(line)))
	else
		add(section, ".nf\n" roff(line) "\n.fi")
}

BEGIN {
	escape["\\"] = "\\e"
	escape["-"] = "\\-"
	escape["'"] = "\\(aq"
	escape["`"] = "\\(ga"
	is_top = page == "wakechain"
	section = is_top ? "VERBS" : "OPTIONS"
}

!summary && /^(Usage:|  or:)/ {
	sub(/^[^:]*: +/, "")
	add("SYNOPSIS", roff($0) "\n.br")
	next
}
!summary { summary = tolower(substr($0, 1, 1)) substr($0, 2); sub(/\.$/, "", summary); next }
!NF { after_blank = 1; next }

section == "VERBS" && /^[^ ].*:$/ || section == "OPTIONS" && /^ [^ ]/ {
	sub(/:$/, "")
	add(section, ".SS " roff(trim($0)))
	next
}
section == "OPTIONS" && /^        / { add(section, roff(trim($0))); next }
section ~ /VERBS|OPTIONS/ && /^  / { add_entry(section, $0); next }
section ~ /VERBS|OPTIONS/ { section = "DESCRIPTION" }

/^Examples:$/ { section = "EXAMPLES"; after_blank = 0; next }
/^Overhead: / {
	section = "OVERHEAD"
	$0 = toupper(substr($0, 11, 1)) substr($0, 12)
}
{ add_prose($0); after_blank = 0 }

END {
	print ".TH " toupper(page) " 1 \"\" \"" version "\" \"wakechain manual\"\n.nh\n.ad l"
	print ".SH NAME\n" page " \\- " substr(roff(summary), 3)
	count = split("SYNOPSIS DESCRIPTION VERBS OPTIONS EXAMPLES OVERHEAD", order, " ")
	for (i = 1; i <= count; i++) {
		sub(/^\.PP\n/, "", body[order[i]])
		if (body[order[i]])
			printf ".SH %s\n%s", order[i], body[order[i]]
	}
	print ".SH SEE ALSO"
	print is_top ? "\\fBwakechain\\-\\fIVERB\\fR(1), as \\fBwakechain\\-run\\fR(1)" : "\\fBwakechain\\fR(1)"
}
