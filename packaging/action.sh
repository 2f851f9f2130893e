#!/usr/bin/env bash
# The steps of action.yml: action.sh install|run. Inputs come as variables, so no shell ever parses them.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=packaging/keys.sh
source "$here/keys.sh"

install_aye() {
  local releases=$INPUT_RELEASES root=$RUNNER_TEMP/aye
  # Inside another action, `github.action_repository` may name that one. The path is always this one's.
  if [[ ! $releases && $here =~ /_actions/([^/]+/[^/]+)/(v[0-9]+\.[0-9]+\.[0-9]+)/packaging$ ]]; then
    releases=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/${BASH_REMATCH[2]}
  fi
  if [[ $releases ]]; then
    AYE_RELEASES=$releases sh "$here/install.sh" --dir "$root/bin"
  else
    cargo install --locked --path "$here/../crates/cli" --root "$root"
  fi
  [[ ! $INPUT_NPM_PACKAGE ]] || npm install --global --prefix "$root" --no-audit --no-fund -- "$INPUT_NPM_PACKAGE"
  echo "$root/bin" >>"$GITHUB_PATH"
}

# add_lines PREFIX TEXT: each line that is not empty becomes one argument.
add_lines() {
  local line
  while IFS= read -r line; do
    [[ ! $line ]] || args+=("$1$line")
  done <<<"$2"
}

run_agent() {
  local args=("--cli=$INPUT_CLI" "--exit-on-idle=$INPUT_EXIT_ON_IDLE") status=0 folder file mark
  [[ ! $INPUT_DONE_WHEN ]] || args=(loop --headless "--agent=$INPUT_CLI" "--done-when=$INPUT_DONE_WHEN" "--for=$INPUT_FOR")
  folder=$(mktemp -d "$RUNNER_TEMP/aye-run.XXXXXX")
  args+=("--log-file=$folder/conversation.txt" "--event-log=$folder/events.jsonl")
  add_lines '' "$INPUT_ARGS"
  add_lines --cli-arg= "$INPUT_CLI_ARGS"
  printf %s "$INPUT_PROMPT" >"$folder/prompt.txt"
  echo "logs=$folder" >>"$GITHUB_OUTPUT"

  # A runner of your own outlives the job, and must not keep the job's key.
  made=()
  for file in "${CODEX_HOME:-$HOME/.codex}/auth.json" "${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json"; do
    [[ -e $file ]] || made+=("$file")
  done
  trap 'rm -f ${made[@]+"${made[@]}"}' EXIT
  accept_keys

  # The runner obeys lines such as `::error::` in a step's output, and the model writes this output.
  mark=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$mark"
  env -u GITHUB_OUTPUT -u GITHUB_ENV -u GITHUB_PATH -u GITHUB_STATE \
    ay "${args[@]}" -- - <"$folder/prompt.txt" | tee "$folder/result.txt" || status=$?
  printf '\n::%s::\n' "$mark"

  # A later step takes it through a variable, which on Linux holds 128 KiB.
  printf 'status=%s\nresult<<%s\n%s\n%s\n' "$status" "$mark" "$(tail -c 65536 "$folder/result.txt")" "$mark" >>"$GITHUB_OUTPUT"
  return "$status"
}

case $1 in
install) install_aye ;;
run) run_agent ;;
*) exit 2 ;;
esac
