sumwired(1) "" "Sumwire"

# NAME

sumwired - software switch that sprays packets and reduces tensors

# SYNOPSIS

*sumwired* _TOPOLOGY_ [_OPTIONS_] [_FABRIC OPTIONS_] [*--* _EAL ARGUMENTS_]

# DESCRIPTION

*sumwired* runs the switches of a *sumwire-topology*(5) file between the ports
that it lists. It stays in the foreground, logs to standard error, and ends on
SIGTERM or SIGINT. On SIGHUP it applies its file again, all or nothing. Control
it with *sumwire*(1), which also starts one for each lab.

It runs no STP and passes BPDUs. When ports are wired into a loop, it blocks one
of them until the loop is gone, and logs both changes.

Without EAL arguments it uses no hugepages and looks at no PCI device. Arguments
after *--* go to DPDK and replace those defaults:

```
sumwired switch.yaml -- -l 3 -a 0000:03:00.0
```

# OPTIONS

*--socket* _PATH_
	The control socket. *sumwire* finds the default one by itself.

*--daemon* _NAME_
	Which of the topology's daemons this is, if it lists some. It runs only that
	one's switches. See machines.md in share/doc/sumwire.

*--workers* _N_
	Forward and reduce on _N_ threads, from 1 to 16. The default is
	$SUMWIRE_WORKERS, or 1. See daemon.md in share/doc/sumwire.

*--metrics* [_ADDRESS_:]_PORT_
	Serve OpenMetrics at /metrics, on 127.0.0.1 unless an address is given. Port 0
	takes any that is free. See monitoring.md in share/doc/sumwire.

*--ready-fd* _N_
	Write "ready", or else the error, to descriptor _N_ and close it.

*--lab-dir* _DIR_
	Hold the lab whose folder is _DIR_. *sumwire lab up* passes it.

*--help*, *--version*
	Print the options, or the version.

# FABRIC OPTIONS

These override the file. Those for links have no effect on ports.

@FABRIC OPTIONS@

# FILES

_SOCKET_.state
	What was changed at run time, beside the control socket. After a crash, the next
	start on that socket restores it, and takes over the taps that the daemon made. A
	clean stop removes it. See daemon.md in share/doc/sumwire.

# SERVICE

sumwired.service runs the switch of /etc/sumwire/switch.yaml as root. It is not
enabled by default:

```
systemctl enable --now sumwired
sumwire port list
```

Its control socket is /run/sumwire/sumwired.sock, which only root can use. To
pass further arguments, run *systemctl edit sumwired* and add:

```
[Service]
Environment="SUMWIRED_ARGUMENTS=--mtu 1500 -- -l 3 -a 0000:03:00.0"
```

# SECURITY

Frames are not trusted. A vhost peer shares memory with the daemon, and is
trusted like a process of the same user. Whoever can use the control socket can
open any device that the daemon can. Both kinds of socket have mode 0600.
Whoever can reach the address of *--metrics* can read the metrics.

# EXIT STATUS

0 after a signal, 1 if it could not start, and 2 for wrong usage.

# SEE ALSO

*sumwire*(1), *sumwire-topology*(5), and daemon.md in share/doc/sumwire
