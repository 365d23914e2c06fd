#compdef wakechain
# Completion for zsh. Verbs and options come from --help, so they are those of the installed release.

local program=$words[1] verb=$words[2] line
local -a match mbegin mend entries

if ((CURRENT == 2)) || [[ $verb == help ]]; then
	entries=('help:show the options of a verb')
	for line in ${(f)"$(${~program} --help)"}; do
		[[ $line == (#b)'  '([a-z][a-z-]#)'  '' '#([a-z]*) ]] && entries+=("$match[1]:$match[2]")
	done
	_describe verb entries
	return
fi

local dashes=$words[(i)--]
if ((dashes < CURRENT)); then
	shift dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

local -A values=(
	pid _pids
	view '(chain wake offcpu runq cpu wall)'
	format '(pprof perfetto)'
	unit '(us ns)'
)
local short long value text
for line in ${(f)"$(ARGP_HELP_FMT=rmargin=4000,opt-doc-col=72 ${~program} $verb --help 2>/dev/null)"}; do
	[[ $line == (#b)'  '(-?|'  ')[,\ ]' --'([a-zA-Z0-9-]##)([^\ ]#)*'  '([^\ ]*) ]] || continue
	short=${match[1]// /} long=$match[2] value=${match[3]#=} text=${match[4]//(#m)[][\\]/\\$MATCH}
	[[ -z $value ]] || value=":${value//:/\\:}:${values[$long]:-_files}"
	entries+=("*--$long${value:+=}[$text]$value")
	[[ $short != -[a-zA-Z] ]] || entries+=("*$short${value:++}[$text]$value")
done
shift words
((CURRENT--))
_arguments -s $entries '*:file:_files'
