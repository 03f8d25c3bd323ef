# Sourced by the scripts beside it, which call release_services as they exit.
policy=/usr/sbin/policy-rc.d
owns_policy=false

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# Debian starts a package's service as it installs it, unless this file says no. A machine's own file stands.
hold_services() {
  if [[ -e $policy ]]; then return; fi
  owns_policy=true
  printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null && as_root chmod 755 "$policy"
}

release_services() {
  if $owns_policy; then as_root rm -f "$policy"; fi
  owns_policy=false
}

# Takes pairs of program:package, and installs from Debian those whose program is missing.
install_tools() {
  local pair packages=()
  for pair in "$@"; do
    command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}")
  done
  if ((${#packages[@]} == 0)); then return; fi
  as_root apt-get update -o Acquire::Languages=none
  # From Debian 13, promtool has a package of its own.
  if apt-cache show promtool 2>/dev/null | grep '^Package:' >/dev/null; then
    packages=("${packages[@]/prometheus/promtool}")
  fi
  hold_services || return
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    -o Dpkg::Options::=--force-unsafe-io "${packages[@]}"
  local status=$?
  release_services
  return $status
}

real_servers=$PWD/.data/real-servers

# Debian has no Mailpit or Jaeger, and in Debian 12 its ntfy is another program.
install_real_servers() {
  local bin=$real_servers/bin
  if [[ -x $bin/mailpit && -x $bin/ntfy && -x $bin/jaeger-all-in-one ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo 'Install micromamba, which fetches Mailpit, ntfy and Jaeger from conda-forge.' >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$real_servers" --override-channels --channel conda-forge \
    mailpit=1 ntfy=2 jaeger-all-in-one=1.31
}
