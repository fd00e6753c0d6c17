# Completion for sumwire, sumwired and sumwire-perf. It needs the bash-completion package.
# `sumwire --complete` answers from its table of commands, and the others are asked for their help.

# Bash replaces only what follows the last : or =.
_sumwire_trim() {
	local kept=${cur%"${cur##*[:=]}"}

	[[ $COMP_WORDBREAKS == *"${kept: -1}"* ]] && COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

# _sumwire_ask SUMWIRE WORD... offers what may stand for $cur after the words, and sets `rest`.
_sumwire_ask() {
	mapfile -t COMPREPLY < <("$1" --complete "${@:2}" "$cur" 2>/dev/null)
	rest=
	if ((${#COMPREPLY[@]})) && [[ ${COMPREPLY[-1]} == :* ]]; then
		rest=${COMPREPLY[-1]}
		unset 'COMPREPLY[-1]'
	fi
	_sumwire_trim
	[[ $rest != :files ]] || _filedir
}

# _sumwire_from_help COMMAND... offers its options, or a pattern.
_sumwire_from_help() {
	local help offered

	help=$("$@" --help 2>/dev/null)
	if [[ $cur == -* ]]; then
		offered=$(sed -En 's/^ +(-., )?(--[a-z_-]+).*/\2/p' <<<"$help")
	elif [[ $prev =~ ^--(input|output|report|socket|workload)$ ]]; then
		_filedir
		return
	elif [[ $prev != -* ]]; then
		offered=$(sed -n '/^Patterns:/,/^$/{/^ /p}' <<<"$help")
	else
		offered=$(sed -En "s/^ +${prev//[^a-z-]/} ([a-z|]+\|[a-z]+)( .*|$)/\1/p" <<<"$help")
	fi
	mapfile -t COMPREPLY < <(compgen -W "${offered//|/ }" -- "$cur")
}

_sumwire() {
	local cur prev words cword split rest before program=${1/#\~/$HOME} offset=0 i

	_init_completion -s -n : || return
	before=("${words[@]:1:cword-1}")
	[[ $split != true ]] || before+=("$prev")
	_sumwire_ask "$program" "${before[@]}"
	case $rest in
	":own ${#before[@]}")
		[[ $cur == -* ]] || _sumwire_ask "$program" topo check
		[[ $cur != -* ]] || _sumwire_from_help "$program" "${before[@]}"
		;;
	:own*) _sumwire_from_help "$program" "${before[@]:0:${rest#* }}" ;;
	:command*)
		# COMP_WORDS is also split at : and =, so count its pieces of the words before.
		printf -v rest %s "${words[@]:0:${rest#* }+1}"
		for ((i = 0; i < ${#rest}; offset++)); do
			((i += ${#COMP_WORDS[offset]}))
		done
		_command_offset "$offset"
		;;
	esac
}

_sumwire_program() {
	local cur prev words cword split rest program=${1/#\~/$HOME}

	_init_completion -s || return
	if [[ $program == *sumwired && $cur != -* && $prev != -* ]]; then
		_filedir
	else
		_sumwire_from_help "$program"
	fi
}

complete -F _sumwire sumwire
complete -F _sumwire_program sumwired sumwire-perf
