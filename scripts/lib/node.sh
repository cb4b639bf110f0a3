# shellcheck shell=bash
# Installs the tools of package.json into the cache, links them as node_modules, and puts them on PATH.

need_node_tools() {
  local home
  home=$WEFT_CACHE/node-$(sha256sum package.json | cut -c1-12)
  command -v npm >/dev/null || need_packages npm
  if [[ ! -e $home/installed ]]; then
    say "Installing the tools of package.json into $home"
    mkdir -p "$home" && cp package.json "$home"
    npm install --prefix "$home" --silent --ignore-scripts --no-audit --no-fund >&2
    touch "$home/installed"
  fi
  ln -sfn "$home/node_modules" node_modules
  PATH=$PWD/node_modules/.bin:$PATH
}

need_browser() {
  need_node_tools
  command -v chromium >/dev/null || need_packages chromium fonts-dejavu-core
}
