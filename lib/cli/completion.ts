// `completion`: a short script for each shell. At each press of Tab, the script asks `pi-inbox` for the candidates.

import type { Run } from "./command.ts";
import { UsageError } from "./flags.ts";

/**
 * The script for each shell. Each script has its shell quote the chosen word, since anyone can name a file. If there is no
 * candidate, the script offers paths.
 */
export const SCRIPTS = new Map(
  Object.entries({
    bash: String.raw`_pi_inbox() {
  local word quoted typed=("$@{COMP_WORDS[@]:1:COMP_CWORD}")
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    [[ $word ]] && printf -v quoted %q "$word" && COMPREPLY+=("$quoted")
  done < <(pi-inbox completion -- "$@{typed[@]//\\/}" 2>/dev/null)
}
complete -o default -F _pi_inbox pi-inbox`,
    zsh: String.raw`_pi_inbox() {
  local -a found=($@{(f)"$(pi-inbox completion -- "$@{(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  (( $#found )) || { _files; return }
  found=("$@{(@)found//:/\\:}")
  found=("$@{(@)found//$'\t'/:}")
  _describe pi-inbox found
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _pi_inbox pi-inbox`,
    fish: `function __pi_inbox
  set -l word (commandline -ct | string unescape)
  pi-inbox completion -- (commandline -opc)[2..] "$word" 2>/dev/null | string match -r '.+'
  or __fish_complete_path "$word"
end
complete -c pi-inbox -f -a '(__pi_inbox)'`,
  }),
);

export const completion: Run = async ([shell = ""]) => {
  // A template cannot hold a shell's `${`, so the scripts spell it `$@{`.
  const script = SCRIPTS.get(shell)?.replaceAll("$@{", "${");
  if (!script) throw new UsageError(`completion takes one of ${[...SCRIPTS.keys()].join(", ")}.`);
  return { text: script, json: { script } };
};
