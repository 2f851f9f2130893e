#!/bin/sh
# Installs ay on Linux or macOS from a release folder, after checking its checksum.
set -eu

# scripts/package writes the release's own address here.
built_in=''

usage="Usage: install.sh [--dir DIR] [RELEASES]

  RELEASES   The release folder: an https address or a path. By default \$AYE_RELEASES.
  --dir DIR  Where ay goes. By default \$AYE_INSTALL_DIR, or else ~/.local/bin."

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

has() { command -v "$1" >/dev/null; }

find_platform() {
  case $(uname -s) in
  Linux) system=linux ;;
  Darwin) system=macos ;;
  *) fail "there is no release for $(uname -s). On Windows use install.ps1, and elsewhere cargo install." ;;
  esac
  case $(uname -m) in
  x86_64 | amd64) processor=x64 ;;
  aarch64 | arm64) processor=arm64 ;;
  *) fail "there is no release for $(uname -m). Build ay with cargo install." ;;
  esac
  # Under Rosetta, uname names the emulated processor.
  if [ $system = macos ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then processor=arm64; fi
}

# Whoever could change the binary on its way could change the checksum too.
check_address() {
  case $releases in
  '') fail "no release folder is known. Give its address as an argument, or in AYE_RELEASES." 2 ;;
  https://*) ;;
  *://*)
    printf '%s\n' "$releases" | grep -Eq '^http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/|$)' ||
      fail "$releases is not https. Plain http is only for this machine." 2
    ;;
  esac
}

# fetch NAME: copies a file of the release into $work.
fetch() {
  case $releases in
  *://*)
    if has curl; then
      curl --fail --silent --show-error --location --proto-redir =https --globoff \
        --connect-timeout 30 --speed-time 60 --output "$work/$1" "$releases/$1"
    elif has wget; then
      wget -q -T 60 -O "$work/$1" "$releases/$1"
    else
      fail "curl or wget is needed to download ay."
    fi
    ;;
  *) cat <"$releases/$1" >"$work/$1" ;;
  esac || fail "cannot get $releases/$1. Nothing was installed."
}

sha256() {
  if has sha256sum; then
    sha256sum
  elif has shasum; then
    shasum -a 256
  else
    fail "sha256sum or shasum is needed to check the download."
  fi
}

is_aye() {
  case $("$1" --version </dev/null) in
  'ay '[0-9]*) ;;
  *) return 1 ;;
  esac
}

main() {
  releases=${AYE_RELEASES:-$built_in}
  dir=${AYE_INSTALL_DIR:-${HOME:+$HOME/.local/bin}}
  while [ $# -gt 0 ]; do
    case $1 in
    --dir) [ $# -gt 1 ] || fail "--dir needs a folder." 2; dir=$2; shift ;;
    --dir=*) dir=${1#*=} ;;
    -h | --help) printf '%s\n' "$usage"; return ;;
    -*) fail "$1 is not an option. --help lists them." 2 ;;
    *) releases=$1 ;;
    esac
    shift
  done
  releases=${releases%/}
  case $dir in
  '') fail "there is no home folder. Choose a folder with --dir." 2 ;;
  /*) ;;
  \~ | \~/*) dir=$HOME${dir#?} ;;
  *) dir=$PWD/$dir ;;
  esac
  check_address
  find_platform
  name=ay-$system-$processor

  # Other programs have this name too.
  if [ -e "$dir/ay" ] && ! is_aye "$dir/ay" 2>/dev/null; then
    fail "$dir/ay is not a working Aye. Move it away, or choose another folder with --dir."
  fi
  # Beside its target, so that the last step is a rename.
  { mkdir -p "$dir" && work=$(mktemp -d "$dir/.ay-install.XXXXXX"); } ||
    fail "cannot write in $dir. Choose another folder with --dir."
  trap 'rm -rf "$work"' EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM

  fetch SHA256SUMS
  wanted=$(sed -n "s/^\([0-9a-f]\{64\}\) [ *]$name\$/\1/p" "$work/SHA256SUMS")
  [ -n "$wanted" ] || fail "$releases/SHA256SUMS does not list $name. Nothing was installed."
  fetch "$name"
  found=$(sha256 <"$work/$name")
  [ "${found%% *}" = "$wanted" ] || fail "the checksum of $name is wrong. Nothing was installed. Try again."
  mv "$work/$name" "$work/ay"
  chmod 755 "$work/ay"
  is_aye "$work/ay" || fail "$name does not run here. Nothing was installed. Build ay with cargo install."
  mv -f "$work/ay" "$dir/ay"

  printf 'Installed %s as %s\n' "$("$dir/ay" --version)" "$dir/ay"
  first=$(command -v ay) || first=
  if [ -z "$first" ]; then
    printf 'Add %s to your PATH.\n' "$dir"
  elif ! cmp -s "$first" "$dir/ay"; then
    printf 'Your PATH leads to %s instead. Put %s before it.\n' "$first" "$dir"
  fi
  printf '\n  %s\n  %s\n' 'ay demo     see it work, with no key' 'ay setup    add its other names, completions and man pages'
}

# On the last line, so that a download that is cut short runs nothing.
main "$@"
