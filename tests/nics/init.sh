#!/bin/busybox sh
# shellcheck shell=dash
# The guest's init: runs each line from the second serial port, and ends its output with the status.

/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /run /tmp /var/run /huge
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t hugetlbfs hugetlbfs /huge
for module in /modules/*; do
	insmod "$module"
done
# Without IPv6, a link that comes up sends nothing by itself.
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6

exec 3<>/dev/ttyS1 <&3 >&3 2>&3
stty raw -echo
echo "@@ 0"
# Not in process 1, whose `read` loses input when an orphan ends.
while read -r line; do
	(eval "$line") </dev/null
	printf '\n@@ %d\n' $?
done <&3 &
wait
