# shellcheck shell=sh
# With a key in a variable, a new Claude Code still asks whether to use it, and Codex and Gemini how to sign in.
# Aye never answers those. Whoever gives a key to a container or a CI job has answered, so this writes that down.
# A CLI that has been set up is left as it is.

accept_keys() {
  claude_file=${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json
  if [ -n "${ANTHROPIC_API_KEY-}${ANTHROPIC_AUTH_TOKEN-}${CLAUDE_CODE_OAUTH_TOKEN-}" ] && [ ! -e "$claude_file" ]; then
    mkdir -p "${claude_file%/*}"
    # Claude Code knows a key by its last 20 characters.
    ending=$(printf %s "${ANTHROPIC_API_KEY-}" | tr -cd 'A-Za-z0-9_.:+/=-' | tail -c 20)
    (
      umask 077
      printf '{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["%s"]}}\n' "$ending" >"$claude_file"
    )
  fi

  codex_file=${CODEX_HOME:-$HOME/.codex}/auth.json
  if [ -n "${OPENAI_API_KEY-}" ] && [ ! -e "$codex_file" ] && command -v codex >/dev/null; then
    mkdir -p "${codex_file%/*}"
    printf %s "$OPENAI_API_KEY" | codex login --with-api-key >&2
  fi

  if [ -n "${GEMINI_API_KEY-}" ] && [ ! -e "$HOME/.gemini/settings.json" ]; then
    mkdir -p "$HOME/.gemini"
    echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' >"$HOME/.gemini/settings.json"
  fi
}
