"""The hint where AppArmor restricts user namespaces, as on Ubuntu 24.04.

The setting is a file in a mount namespace of the test's own, and a limit refuses the namespaces.
"""

import subprocess

import pytest
from harness import Sumwire, program

SETTING = "apparmor_restrict_unprivileged_userns"
PREPARE = f"""
mount -t tmpfs kernel /proc/sys/kernel
echo "$0" >/proc/sys/kernel/{SETTING}
for n in user net mnt; do echo 0 >/proc/sys/user/max_${{n}}_namespaces; done
echo ready
cat
"""


@pytest.mark.parametrize("value", ["0", "1"])
def test_the_hint_gives_the_remedy_only_where_apparmor_restricts(sumwire, lab_up, value):
    command = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", PREPARE, value]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("this machine allows no user namespace")
        enter = ["nsenter", f"--target={holder.pid}", "-U", "-n", "-m", "--preserve-credentials"]
        lab = lab_up("star:hosts=1", runner=Sumwire(sumwire.env, [*enter, program("sumwire")]))
        warning = lab.shown["warning"]
        lab("lab", "down")
    assert (f"sudo sysctl kernel.{SETTING}=0" in warning) == (value == "1")
    assert warning.endswith("CAP_SYS_ADMIN and CAP_NET_ADMIN")
