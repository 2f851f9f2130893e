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
