"""Bash completion, through bash itself and the bash-completion package."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness import Sumwire, program

SCRIPT = Path(__file__).parents[2] / "control/cli/sumwire.bash"
# What readline does before it calls a completion function: it also splits words at : and =.
DRIVER = """
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
COMP_WORDBREAKS=$' \\t\\n"\\'><=;|&(:'
compopt() { :; }
"$(complete -p "$3" | cut -d' ' -f3)" "$3"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def tab(sumwire, tmp_path):
    """tab("sumwire la") is the set that the Tab key offers at the end of that line."""
    folders = [str(program(name).parent) for name in ("sumwire", "sumwired", "sumwire-perf")]
    env = {**sumwire.env, "PATH": ":".join([*folders, sumwire.env["PATH"]])}
    bash = Sumwire(env, ["bash", "--norc", "-c", DRIVER, "bash", SCRIPT])

    def offered(line):
        words = re.findall(r"[:=]|[^ :=]+", line) + [""] * line.endswith(" ")
        result = bash(line, *words, cwd=tmp_path)
        assert not result.stderr
        lines = [word for word in result.stdout.splitlines() if word]
        assert len(lines) == len(set(lines))
        return set(lines)

    return offered


def test_commands_are_those_of_help(sumwire, tab):
    listed = sumwire("--help").stdout.split("\n\n")[1]
    commands = re.findall(r"^  (\S+) ?(\S*)", listed, re.M)
    assert tab("sumwire ") == {noun for noun, _ in commands}
    assert tab("sumwire --json lab ") == {verb for noun, verb in commands if noun == "lab"}
    assert tab("sumwire help por") == {"port"}
    assert tab("sumwire fdb d") == {"del"}
    assert tab("sumwire nonsense l") == set()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sumwire --j", "--json"),
        ("sumwire lab up star:hosts=2 --ra", "--rate"),
        ("sumwire port set p --do", "--down"),
        ("sumwire lab up star:hosts=2 --ecn ", "on off"),
        ("sumwire lab up star:hosts=2 --ecn=of", "off"),
        ("sumwire switch set all --tcp ", "hash flowlet spray resequence"),
        ("sumwire replay x --balance ", "hash flowlet spray random adaptive"),
        ("sumwire lab up --rate ", ""),
        ("sumwire lab up --rate 1G fat", "fat-tree:k=4"),
        ("sumwire lab up star:h", "hosts=8"),
        ("sumwire topo show st", "star:hosts=8 stack.yaml"),
        ("sumwire replay one.pcap sta", "stack.yaml"),
        ("sumwire sim pl", "planes:planes=4,hosts=8"),
        ("sumwire sim star:hosts=2 allr", "allreduce"),
        ("sumwire sim star:hosts=2 barrier --li", "--link --link-efficiency"),
        ("sumwire lab run -- sumwire-perf inc", "incast"),
        (
            "sumwire --lab=a lab exec h1 sumwire-perf barrier --algo ",
            "switch hosts direct ring halving tree hierarchical",
        ),
        ("sumwire-perf allreduce --warm", "--warmup_iters"),
        ("sumwired --sock", "--socket"),
        ("sumwired st", "stack.yaml"),
        ("sumwire lab exec h", ""),
    ],
)
def test_without_a_lab(tab, tmp_path, line, expected):
    (tmp_path / "stack.yaml").touch()
    assert tab(line) == set(expected.split())


def test_names_come_from_the_chosen_lab(lab_up, tab):
    lab_up("leaf-spine:leaves=2,spines=1,hosts=2", name="big")
    small = lab_up("star:hosts=3", name="small")
    small("tree", "create", "job", "--hosts", "h1,h2")
    assert tab("sumwire --lab ") == {"big", "small"}
    assert tab("sumwire lab down --lab=s") == {"small"}
    assert tab("sumwire --lab big lab exec ") == {"h1", "h2"}
    assert tab("sumwire lab run --lab small --hosts h2,") == {"h2,h1", "h2,h2", "h2,h3"}
    assert tab("sumwire --lab big switch set l") == {"leaf1", "leaf2"}
    assert tab("sumwire --lab big port set --switch leaf2 ") == {"h2", "spine1"}
    assert tab("sumwire --lab big link set leaf1:") == {"spine1"}
    assert tab("sumwire --lab small tree show ") == {"job"}


def test_a_stopped_daemon_does_not_hold_the_shell(lab):
    pid = lab.json("lab", "show")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert lab("--complete", "lab", "exec", "", timeout=20).stdout == ""
    finally:
        os.kill(pid, signal.SIGCONT)
