# Completion for loadline. Load it with: source <(loadline completion bash)
_loadline() {
	local word
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		# Bash treats what follows "=" as a word of its own.
		COMPREPLY+=("${word#*=}")
	done < <("${1/#\~/$HOME}" completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _loadline loadline
