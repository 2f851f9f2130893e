#!/bin/sh
# The image's entry point. Its arguments are those of ay.
set -eu
# shellcheck source=packaging/keys.sh
. "$(dirname "$0")/keys.sh"

# Under --user with another id than the image's.
if [ ! -w "$HOME" ]; then
  HOME=$(mktemp -d)
  echo "ay: this user cannot write in the image's home, so $HOME is used, which no volume keeps" >&2
fi
accept_keys

# With no terminal, nobody could end the run.
if [ ! -t 0 ] || [ ! -t 1 ]; then
  case ${1-} in
  -h | --help | -V | --version) ;;
  -*)
    for word; do
      case $word in
      --exit-on-idle*) exec ay "$@" ;;
      --) break ;;
      esac
    done
    exec ay --exit-on-idle=5s "$@"
    ;;
  esac
fi
exec ay "$@"
