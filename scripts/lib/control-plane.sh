# shellcheck shell=bash
# Puts etcd, Kubernetes' control plane and Helm on PATH. Needs common.sh.

readonly KUBERNETES_VERSION=${WEFT_KUBERNETES:-1.34.3}
readonly KUBERNETES_PROGRAMS=(kube-apiserver kube-scheduler kube-controller-manager kubectl kubelet)
readonly KUBERNETES_HOME=$WEFT_CACHE/kubernetes-$KUBERNETES_VERSION
readonly HELM_VERSION=4.2.0

have_kubernetes() {
  local program
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    command -v "${WEFT_KUBERNETES:+$KUBERNETES_HOME/bin/}$program" >/dev/null || return 1
  done
}

# Unpacked, not installed: the package would start a system-wide etcd.
fetch_etcd() {
  local scratch
  say "Unpacking Debian's etcd-server into $WEFT_CACHE"
  scratch=$(mktemp -d) && chmod 777 "$scratch" || return 1
  (
    cd "$scratch" &&
      { apt-get download -qq etcd-server 2>/dev/null ||
        { as_root apt-get update -qq && apt-get download -qq etcd-server; }; } &&
      dpkg-deb --extract etcd-server_*.deb root &&
      install -D root/usr/bin/etcd "$WEFT_CACHE/etcd/etcd"
  ) >&2
  rm -rf "$scratch"
  command -v etcd >/dev/null
}

fetch_from_conda_forge() {
  conda_install "$KUBERNETES_HOME" "kubernetes-"{server,client,node}"=$KUBERNETES_VERSION"
}

fetch_from_release() {
  local architecture program url file sum
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  need_packages curl ca-certificates || return 1
  say "Downloading Kubernetes $KUBERNETES_VERSION into $KUBERNETES_HOME"
  mkdir -p "$KUBERNETES_HOME/bin"
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    url=${KUBERNETES_RELEASES:-https://dl.k8s.io/release}/v$KUBERNETES_VERSION/bin/linux/$architecture/$program
    file=$KUBERNETES_HOME/bin/$program
    sum=$(curl -fsSL --connect-timeout 10 "$url.sha256") &&
      curl -fsSL --connect-timeout 10 -o "$file.part" "$url" || return 1
    if ! sha256sum --check --status <<<"${sum%% *}  $file.part"; then
      say "$url does not match its checksum"
      rm -f "$file.part"
      return 1
    fi
    chmod +x "$file.part" && mv "$file.part" "$file"
  done
}

need_control_plane() {
  export PATH=$PATH:$WEFT_CACHE/etcd:$KUBERNETES_HOME/bin
  # A version that was asked for goes before any that PATH has.
  [[ -z ${WEFT_KUBERNETES:-} ]] || PATH=$KUBERNETES_HOME/bin:$PATH
  command -v openssl >/dev/null || need_packages openssl || return 1
  command -v etcd >/dev/null || fetch_etcd || return 1
  have_kubernetes || fetch_from_conda_forge || fetch_from_release || return 1
  have_kubernetes
}

need_helm() {
  local home=$WEFT_CACHE/helm-$HELM_VERSION
  export PATH=$PATH:$home/bin
  command -v helm >/dev/null || conda_install "$home" "kubernetes-helm=$HELM_VERSION" || {
    say "Debian has no Helm: put helm on PATH, or micromamba or conda to fetch it with"
    return 1
  }
}
