# Completion for loadline. Load it with: loadline completion fish | source
function __loadline_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l candidates ($words[1] completion fish --line="$words $typed" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$typed"
    end
end
complete --command loadline --no-files --arguments '(__loadline_complete)'
