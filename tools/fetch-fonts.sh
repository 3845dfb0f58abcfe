#!/usr/bin/env bash
# Gathers the open typefaces that training draws plates and lettering in: fetch-fonts.sh FOLDER
# Needs Debian's apt-get and npm. Installs nothing: the packages are only unpacked.
set -euo pipefail
mkdir -p "$1"
fonts=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

apt-get download -qq fonts-opendin fonts-roadgeek fonts-osifont fonts-routed-gothic
for package in *.deb; do dpkg-deb --extract "$package" debian; done
find debian -name '*.ttf' ! -name '*italic*' -exec cp {} "$fonts" \;

for face in barlow-condensed:500 barlow-semi-condensed:600 oswald:400 roboto-condensed:700 \
    bebas-neue:400 teko:400 saira-extra-condensed:500 pathway-gothic-one:400 share-tech-mono:400 \
    archivo-narrow:600 overpass-mono:600 arimo:700 tinos:700 antonio:400 rajdhani:600 \
    roboto-slab:500 b612-mono:400 fjalla-one:400 dejavu-mono:400; do
    name=${face%:*}
    file=$name-latin-${face#*:}-normal.woff
    tar -xzf "$(npm pack --silent "@fontsource/$name")" -O "package/files/$file" > "$fonts/$file"
done
