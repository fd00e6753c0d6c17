#!/usr/bin/env bash
# Usage: packages.sh CHECKOUT DEB..., from run.sh, in a mount namespace of its own.
# Installs the packages with dpkg over throw-away copies of the system's folders.
set -euxo pipefail

overlay_system() {
	local folder

	mkdir layers
	mount -t tmpfs layers layers
	for folder in /usr /etc /var; do
		mkdir -p "layers$folder"/{upper,work}
		mount -t overlay overlay "$folder" \
			-o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work"
	done
	# Also keeps the packages' scripts from a systemd that runs.
	mount -t tmpfs run /run
}

# The build needed all of DPDK. A user has only what the package depends on.
remove_undeclared_dpdk() {
	local only_installed=(-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null)

	comm -23 <(dpkg-query -Wf '${Package}\n' 'librte-*' | sort -u) \
		<(apt-cache "${only_installed[@]}" depends --recurse --important sumwire | sort -u) |
		xargs dpkg-query -L 2>/dev/null | grep '\.so\.' | xargs rm
	! compgen -G '/usr/lib/*/librte_net_null.so.*'
}

# Runs the unit's command line as systemd would, with arguments that make DPDK hold the buffers.
check_service() {
	local command

	test "$(systemctl is-enabled sumwired)" = disabled
	command=$(sed -n 's/^ExecStart=//p' /lib/systemd/system/sumwired.service)
	mkdir /run/sumwire
	coproc SUMWIRED_ARGUMENTS='--mtu 1500 -- --no-huge --no-pci -m 1024' \
		exec timeout 120 sh -c "exec $command"
	daemon=$!
	trap 'kill "$daemon"; wait "$daemon"' EXIT
	read -r _ <&"${COPROC[0]}"
	# The command finds it by itself, where its user has no lab.
	mkdir /run/session
	env -i XDG_RUNTIME_DIR=/run/session sumwire port list | grep ranks.sock
}

mount -t tmpfs hidden "$1"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
overlay_system
# Container images often leave out manuals. The triggers would only index those.
dpkg --path-include='*' --no-triggers --install "${@:2}"
remove_undeclared_dpdk
install/use.sh /usr
check_service
