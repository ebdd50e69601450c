#compdef loadline
# Completion for loadline. Load it after compinit with: source <(loadline completion zsh)
_loadline() {
	local -a candidates
	candidates=(${(f)"$(${~words[1]} completion zsh --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
	if (( $#candidates )); then
		candidates=(${${candidates/$'\t'/:}%:})
		_describe loadline candidates
	else
		compset -P '--*='
		_files
	fi
}
if [[ $funcstack[1] == _loadline ]]; then
	_loadline "$@" # autoloaded from fpath
else
	compdef _loadline loadline
fi
