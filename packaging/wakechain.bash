# shellcheck shell=bash
# Completion for bash. Verbs and options come from --help, so they are those of the installed release.

_wakechain_words() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

# The words that an option's value may be, if it is not a file.
_wakechain_values() {
	case $1 in
	-p | --pid) (cd /proc && echo [0-9]*) ;;
	--view) echo chain wake offcpu runq cpu wall ;;
	--format) echo pprof perfetto ;;
	--unit) echo us ns ;;
	esac
}

_wakechain() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 verb=${COMP_WORDS[1]} i
	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [ "$verb" = help ]; then
		_wakechain_words "help $("$program" --help |
			sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p')" "$word"
		return
	fi

	for ((i = 2; i < COMP_CWORD; i++)); do
		[ "${COMP_WORDS[i]}" = -- ] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi
		return
	done

	# bash makes three words of --view=wall.
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	if [[ $word == -* ]]; then
		_wakechain_words "$("$program" "$verb" --help 2>/dev/null |
			sed -nE 's/^ {2,6}((-[^ ]+, )*-[^ ]+).*/\1/p' |
			grep -oE '(^| )--?[A-Za-z][A-Za-z0-9-]*')" "$word"
	else
		_wakechain_words "$(_wakechain_values "$previous")" "$word"
	fi
}

complete -o default -F _wakechain wakechain
