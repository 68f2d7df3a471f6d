/**
 * Each asks blockctl itself, so that ids are those of the saved cluster. A shell hands over words as they were typed,
 * so each first undoes quoting, ~ and --state=FILE. A path under ~ is left to the shell. Bash also splits words at
 * = and :, which are joined again. Where the matches are inside words, what was typed must not give way to their common start.
 */
export const SHELL_SCRIPTS = {
  bash: `_blockctl() {
  local word joins= typed=()
  COMPREPLY=()
  [[ \${COMP_WORDS[COMP_CWORD]} == '~'* ]] && { compopt -o default; return 0; }
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD}"; do
    word=\${word//[\\\\\\'\\"]/}
    word=\${word/#\\~\\//$HOME/}
    if [[ \${#typed[@]} -gt 0 && ($word == [=:] || ($joins && $word)) ]]; then typed[-1]+=$word; else typed+=("$word"); fi
    [[ $word == [=:] ]] && joins=1 || joins=
  done
  [[ $word == [=:] ]] && word=
  mapfile -t COMPREPLY < <("\${COMP_WORDS[0]}" complete-words -- "\${typed[@]}" 2>/dev/null)
  COMPREPLY=("\${COMPREPLY[@]#"\${typed[-1]%"$word"}"}")
  [[ \${COMPREPLY[*]} == *[^[:alnum:]_.,:\\ =-]* || \${COMPREPLY[0]} == *' '* ]] && compopt -o filenames 2>/dev/null
  [[ \${COMPREPLY[0]} == *[/=:.] ]] && compopt -o nospace 2>/dev/null
  [[ \${#COMPREPLY[@]} -gt 1 && \${COMPREPLY[0],,} != "\${word,,}"* ]] && COMPREPLY+=("")
  return 0
}
complete -F _blockctl blockctl`,
  zsh: `#compdef blockctl
_blockctl() {
  local -a typed found
  local word
  [[ $PREFIX == '~'* ]] && { _files; return }
  for word in "\${(@Q)words[2,CURRENT-1]}"; do
    [[ $word == --state=* ]] && typed+=(--state) word=\${word#*=}
    typed+=("\${word/#\\~\\//$HOME/}")
  done
  compset -P '--state=' && typed+=(--state)
  found=(\${(f)"$(\${words[1]} complete-words -- "\${typed[@]}" "\${(Q)PREFIX}" 2>/dev/null)"})
  (( $#found > 1 )) && [[ \${(L)found[1]} != "\${(LQ)PREFIX}"* ]] && compstate[insert]=menu
  compadd -U -i "$IPREFIX" -S '' -- \${(M)found:#*[/=:.]}
  compadd -U -i "$IPREFIX" -- \${found:#*[/=:.]}
}
compdef _blockctl blockctl`,
  fish: `function __blockctl_complete
  set -l partial (commandline -ct | string unescape)
  set -l typed (commandline -opc | string replace -r -- '^--state=' '--state\\n' | string replace -r -- '^~/' $HOME/)
  blockctl complete-words -- $typed[2..] "$partial" 2>/dev/null
end
complete -c blockctl -f -a '(__blockctl_complete)'
complete -c blockctl -F -n 'string match -q -- "~*" (commandline -ct)'`,
};
