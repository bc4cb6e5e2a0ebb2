#!/usr/bin/env bash
# Installs or updates Foundry for this user. Written for macOS's bash 3.2.
#
# Each version gets an environment of its own, and a link is switched to it last. A running agent goes on
# importing from the version that started it, and a failed install changes nothing.
set -euo pipefail

root="$HOME/.local/share/foundry"
link="$HOME/.local/bin/foundry"
data="${FOUNDRY_HOME:-$HOME/.foundry}"
scratch=""
unfinished=""

usage() {
  cat << 'END'
./install.sh                         install or update from this checkout
bash -s -- GIT_URL < install.sh      install or update from a git URL
./install.sh --uninstall [--purge]   remove the program and its service; with --purge, your data too

PYTHON names the Python to use.
END
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

how_to_get() {
  if [ "$(uname)" = Darwin ]; then echo "Run: brew install $1"; else echo "Run: sudo apt install $2 (or use dnf, or pacman -S)"; fi
}

find_python() {
  local name
  for name in "${PYTHON:-}" python3 python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
      echo "$name"
      return
    fi
  done
  fail "Foundry needs Python 3.11 or newer, with venv. $(how_to_get python 'python3 python3-venv')"
}

mention_what_else_is_needed() {
  command -v gh > /dev/null || echo "Optional: gh, to sign in to GitHub without pasting a token. $(how_to_get gh gh)"
  node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2> /dev/null ||
    echo "The agents need Node 22 or newer. Get it from https://nodejs.org"
  if [ "$(uname)" = Linux ] && ! command -v bwrap > /dev/null; then
    echo "The agents' sandbox needs bubblewrap. $(how_to_get bubblewrap bubblewrap)"
  fi
  case ":$PATH:" in
    *":$HOME/.local/bin:"*) ;;
    *) echo "Add this line to your shell's profile, and run it now: export PATH=\"\$HOME/.local/bin:\$PATH\"" ;;
  esac
}

is_foundry() {
  [ -f "$1/pyproject.toml" ] && [ -d "$1/foundry_gh" ]
}

# Prints nothing for a folder with edits, which no commit describes.
commit_of() {
  if [ -e "$1/.git" ] && [ -z "$(git -C "$1" status --porcelain)" ]; then git -C "$1" rev-parse HEAD; fi
}

# macOS does not always show a process's environment in `ps`, so a version also gets a week's grace.
remove_old_versions() {
  local running old
  running=$(ps -A -ww -o args= 2> /dev/null) || return 0
  find "$root/versions" -mindepth 1 -maxdepth 1 -mtime +7 | while IFS= read -r old; do
    case "$running" in
      *"$old/"*) ;;
      *) [ "$old" -ef "$root/current" ] || rm -rf "$old" ;;
    esac
  done
}

# Outside the version's folder, which agents can read: a URL may hold a password.
remember_source() {
  (umask 077 && printf '%s\n' "$1" > "$root/source")
}

is_data_folder() {
  [ ! "$data" -ef "$HOME" ] && { [ -e "$data/registry.db" ] || [ -e "$data/config.local.env" ]; }
}

build() {
  local python=$1 code=$2 commit=$3 version
  mkdir -p "$root/versions"
  version=$(mktemp -d "$root/versions/$(date +%Y%m%d)-XXXXXX")
  unfinished=$version
  echo "Installing Foundry and its libraries in $version"
  "$python" -m venv "$version"
  (cd "$code" && "$version/bin/python" -m pip install --quiet --disable-pip-version-check --constraint constraints.txt ".[web,notify,patterns,temporal]") ||
    fail "pip could not install Foundry, for the reason above. Nothing was changed."
  "$version/bin/foundry" --version || fail "The new version does not start. Nothing was changed."
  cp "$code/install.sh" "$version/install.sh"
  printf '%s\n' "$commit" > "$version/commit"
  [ ! -e "$root/current" ] || touch "$root/current/"
  unfinished=""
  # `ln -sf` leaves a moment with no link, and macOS's `mv` would move the new link into the old folder.
  ln -s "$version" "$version/link"
  "$python" -c 'import os, sys; os.replace(*sys.argv[1:])' "$version/link" "$root/current"
}

install() {
  local source=$1 python code commit next="foundry demo, to watch it work; then foundry setup"
  case "$(git --version 2> /dev/null || true)" in
    "" | "git version "1.* | "git version "2.[0-9].* | "git version "2.[12][0-9].* | "git version "2.3[0-3].*)
      fail "Foundry needs git 2.34 or newer. $(how_to_get git git)"
      ;;
  esac
  python=$(find_python)
  if [ -e "$link" ] && [ "$(readlink "$link")" != "$root/current/bin/foundry" ]; then
    fail "$link is another program. Move it away, then run this again."
  fi
  if [ -z "$source" ]; then
    [ -f "${BASH_SOURCE[0]:-}" ] || fail "When piped, this needs the git URL to install from: ... | bash -s -- GIT_URL"
    source=$(dirname "${BASH_SOURCE[0]}")
  fi
  if is_foundry "$source"; then
    source=$(cd "$source" > /dev/null && pwd)
    code=$source
  else
    scratch=$(mktemp -d)
    code="$scratch/foundry"
    git clone --quiet --depth 1 -- "$source" "$code" || fail "Could not clone Foundry. Give its git URL, or a checkout's path."
    is_foundry "$code" || fail "That repo is not Foundry. Check the URL."
  fi

  commit=$(commit_of "$code")
  if [ -n "$commit" ] && [ "$commit" = "$(cat "$root/current/commit" 2> /dev/null)" ] && "$link" --version 2> /dev/null; then
    remember_source "$source"
    echo "Foundry is up to date."
    return
  fi
  [ ! -e "$root/current" ] || next=""
  build "$python" "$code" "$commit"
  remember_source "$source"
  mkdir -p "$(dirname "$link")"
  [ -L "$link" ] && [ -e "$link" ] || ln -sf "$root/current/bin/foundry" "$link"
  remove_old_versions
  mention_what_else_is_needed
  if [ -n "$next" ]; then
    echo "Installed. Next: $next"
  else
    echo "Updated. Agents that are running finish on the version that started them."
    "$link" service restart
  fi
}

uninstall() {
  local purge=$1
  case "$(ps -A -ww -o args= 2> /dev/null || true)" in
    *"$root/versions/"*" foundry_gh.runner "*) fail "Agents are at work. Let them finish, or run \`foundry kill\` on their tasks." ;;
  esac
  if [ -n "$purge" ] && [ -e "$data" ] && ! is_data_folder; then
    fail "$data does not look like Foundry's data, so nothing was removed. Check FOUNDRY_HOME."
  fi
  if [ -e "$root/current" ]; then
    "$root/current/bin/foundry" service uninstall || echo "The service could not be removed, for the reason above." >&2
  fi
  [ "$(readlink "$link")" != "$root/current/bin/foundry" ] || rm "$link"
  rm -rf "$root/current" "$root/versions" "$root/source"
  rmdir "$root" 2> /dev/null || true
  if [ -n "$purge" ]; then
    rm -rf "$data"
    echo "Removed Foundry and $data."
  else
    echo "Removed Foundry. Your settings, tasks and worktrees are still in $data; --uninstall --purge removes them."
  fi
  echo "If you added Foundry's lines to your crontab, take them out with: crontab -e"
}

main() {
  trap 'rm -rf ${scratch:+"$scratch"} ${unfinished:+"$unfinished"}' EXIT
  trap 'exit 130' INT TERM
  case "$*" in
    --uninstall) uninstall "" ;;
    "--uninstall --purge" | "--purge --uninstall") uninstall purge ;;
    -h | --help) usage ;;
    -*) fail "Unknown option: $*. Try --help." ;;
    *) install "$*" ;;
  esac
}

# Nothing runs before this line, so a download that was cut short does nothing.
main "$@"
