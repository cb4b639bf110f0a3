# shellcheck shell=bash
# Puts containerd, runc and a static busybox first on PATH. Needs common.sh.

readonly RUNTIME_HOME=$WEFT_CACHE/container-runtime
# Its containerd is the first of Debian's to have CDI, and also runs on the release before.
readonly RUNTIME_SUITE=trixie

# Unpacked, not installed: the package would start a system-wide containerd. It comes from the
# mirror that this machine uses, through package lists of its own.
fetch_container_runtime() {
  local scratch mirror options
  say "Unpacking Debian's containerd, runc and busybox into $RUNTIME_HOME"
  as_root apt-get update -qq >&2 || true
  # shellcheck disable=SC2016 # The variable is apt's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  scratch=$(mktemp -d) && chmod 777 "$scratch" && mkdir -p "$scratch/lists/partial" || return 1
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $RUNTIME_SUITE main" \
    >"$scratch/sources.list"
  options=(-qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch")
  (
    cd "$scratch" && apt-get -qq download runc busybox-static &&
      apt-get "${options[@]}" update && apt-get "${options[@]}" download containerd &&
      for package in *.deb; do dpkg-deb --extract "$package" root || exit; done &&
      mkdir programs && find root -path '*bin/*' -type f -exec mv -t programs {} + &&
      mkdir -p "$WEFT_CACHE" && mv programs "$RUNTIME_HOME"
  ) >&2
  rm -rf "$scratch"
  [[ -d $RUNTIME_HOME ]]
}

need_container_runtime() {
  export PATH=$RUNTIME_HOME:$PATH
  [[ -d $RUNTIME_HOME ]] || { command -v apt-get >/dev/null && fetch_container_runtime; } ||
    say "Could not fetch containerd: the kubelet's tests need version 1.7 or later, runc and a static busybox"
}
