# shellcheck shell=bash
# Shared by the scripts beside it, which run from the repository's root.

tools=$PWD/target/tools
mkdir -p "$tools"

# need COMMAND PACKAGE: installs Debian's package if the command is missing and this is root.
need() {
  command -v "$1" >/dev/null && return
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "$1 is missing. Install the package $2, then try again." >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$2"
}

# Installs what package.json lists, unless that is there.
node_packages() {
  need npm npm
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund --loglevel=error
}

# from_conda FOLDER REASON PACKAGE...: installs conda-forge's packages in a folder under $tools.
from_conda() {
  [[ -d $tools/$1/bin ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, and $2. Install it, then try again." >&2
    exit 1
  fi
  micromamba create -qy -p "$tools/$1" -c conda-forge "${@:3}"
}

# install_clis [--all-clis]: installs the real agent CLIs, and names their folder in AYE_TEST_CLIS.
install_clis() {
  local clis=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4) folder=$tools/clis node
  need npm npm
  node=$(command -v node)
  if [[ $1 == --all-clis ]]; then
    clis+=(
      @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 @github/copilot@1.0.102 opencode-ai@1.19.5
      @earendil-works/pi-coding-agent@1.11.0 @vibe-kit/grok-cli@0.0.34
    )
    folder=$tools/all-clis
    if (($(node -p 'parseInt(process.versions.node)') < 24)); then
      from_conda node "these CLIs need Node 24" nodejs=24
      node=$tools/node/bin/node
    fi
  fi
  if [[ $(cat "$folder/installed" 2>/dev/null) != "${clis[*]}" ]]; then
    PATH=$(dirname "$node"):$PATH npm install --prefix "$folder" --no-audit --no-fund --loglevel=error "${clis[@]}"
    echo "${clis[*]}" >"$folder/installed"
  fi
  # The tests get this one folder, and so never meet a CLI that the machine has beside its Node.
  ln -sf "$node" "$folder/node_modules/.bin/node"
  export AYE_TEST_CLIS=$folder/node_modules/.bin
}
