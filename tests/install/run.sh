#!/usr/bin/env bash
# Builds the Debian packages in a clone, and installs that same build into a prefix too. Each copy
# is then used with the sources and builds out of reach. It needs root, and changes nothing outside
# its temporary folder and its own mount namespaces.
set -euo pipefail

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d /tmp/sumwire-XXXXXX)
trap 'rm -rf --one-file-system "$scratch"' EXIT
cd "$scratch"

# step TITLE COMMAND... shows its output only if it fails.
step() {
	local start=$SECONDS

	"${@:2}" >"$scratch/log" 2>&1 || {
		cat "$scratch/log"
		echo "Failed: $1"
		exit 1
	} >&2
	echo "$1: $((SECONDS - start)) s"
}

# From a repository of its own, so that uncommitted work and a plain export count too.
clone() {
	local git=(git --git-dir="$scratch/origin.git" --work-tree="$root")

	git init --bare origin.git &&
		"${git[@]}" -C "$root" add --all &&
		"${git[@]}" -c user.name=test -c user.email=test@invalid commit --quiet -m Snapshot &&
		git clone "file://$scratch/origin.git" source
}

install_into_prefix() {
	meson setup --reconfigure source/build-debian source --prefix "$scratch/.local" \
		--sysconfdir etc && meson install -C source/build-debian
}

step "Cloning" clone
step "Building the packages" env -C source DEB_BUILD_OPTIONS="noautodbgsym parallel=$(nproc)" \
	dpkg-buildpackage -us -uc -b
# The sources have no notice for debian/copyright to repeat.
step "Running lintian" lintian --allow-root --fail-on error,warning \
	--suppress-tags copyright-without-copyright-notice ./*.changes
step "Installing into a prefix" install_into_prefix
cp -r source/tests/install source/pcaps .
rm -rf source origin.git

step "Using the prefix" unshare --mount install/prefix.sh "$root" "$scratch/.local"
step "Using the packages" unshare --mount install/packages.sh "$root" ./*.deb
