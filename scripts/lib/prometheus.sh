# shellcheck shell=bash
# Puts Prometheus and promtool on PATH. Needs common.sh.

readonly PROMETHEUS_HOME=$WEFT_CACHE/prometheus

have_prometheus() { command -v prometheus >/dev/null && command -v promtool >/dev/null; }

# Unpacked, not installed: the package would start a system-wide Prometheus.
fetch_prometheus() {
  local scratch
  say "Unpacking Debian's prometheus into $WEFT_CACHE"
  scratch=$(mktemp -d) && chmod 777 "$scratch" || return 1
  (
    cd "$scratch" &&
      { apt-get download -qq prometheus 2>/dev/null ||
        { as_root apt-get update -qq && apt-get download -qq prometheus; }; } &&
      dpkg-deb --extract prometheus_*.deb root &&
      install -D -t "$PROMETHEUS_HOME" root/usr/bin/{prometheus,promtool}
  ) >&2
  rm -rf "$scratch"
  have_prometheus
}

need_prometheus() {
  export PATH=$PATH:$PROMETHEUS_HOME
  have_prometheus || fetch_prometheus
}
