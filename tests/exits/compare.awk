# usage: awk -f compare.awk SITES DISASSEMBLY SITES
#
# Compares the output of list-sites with that of `objdump -d --no-show-raw-insn`. It prints a line
# that starts with "wrong" for each site that is not at the start of an instruction, or not at a
# return or a jump where its role says so; one with "missed" for each return within an accepted
# function that has no site; and the totals.

FNR == 1 { pass++ }

pass == 1 && $1 == "site" { wanted[$2] }
pass == 1 && $1 == "function" { starts[$2] = $3 }

pass == 2 && /^ *[0-9a-f]+:\t/ {
	address = substr($1, 1, length($1) - 1)
	is_return = $2 ~ /^ret/ || ($2 ~ /^(repz|bnd)$/ && $3 ~ /^ret/)
	if (address in wanted)
		kind[address] = is_return ? "return" : $2 ~ /^(j|bnd|br?$|b\.|[ct]bn?z)/ ? "jump" : "other"
	if (address in starts)
		owner = address
	# Hex numbers of one length compare as text.
	end = starts[owner]
	if (is_return && (length(address) < length(end) || (length(address) == length(end) && address "" < end "")))
		returns[owner] = returns[owner] " " address
}

function finish_function(    count, list, i) {
	count = refused ? 0 : split(returns[start], list)
	for (i = 1; i <= count; i++)
		if (!(list[i] in probed))
			print "missed", list[i], name
	split("", probed)
}

pass == 3 && $1 == "function" {
	finish_function()
	start = $2
	name = $4
	refused = 0
	functions++
}
pass == 3 && $1 == "refused" { refused = 1; refusals++ }
pass == 3 && $1 == "site" {
	sites++
	if ($3 == "return")
		probed[$2]
	if (!($2 in kind) || (($3 == "return" || $3 == "jump") && kind[$2] != $3))
		print "wrong", $2, $3, name
}

END {
	finish_function()
	print "total", functions + 0, "functions,", refusals + 0, "refused,", sites + 0, "sites"
}
