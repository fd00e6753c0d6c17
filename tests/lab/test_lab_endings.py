"""Nothing stays behind when a lab command is interrupted, or a lab loses its folder."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import Sumwire, finish, is_running, program, slow, wait_for_value, wait_until

STUBBORN = "trap '' TERM; echo $$; exec sleep 600"


def remains(sumwire):
    """The files in its runtime directory, and the processes that it has started."""
    mark = f"SUMWIRE_RUNTIME_DIR={sumwire.runtime_dir}".encode()
    found = [path.name for path in sumwire.runtime_dir.iterdir()]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found.append((process / "cmdline").read_text())
    return found


def start_command(lab, script="echo $$; exec sleep 600"):
    return int(lab.start("lab", "exec", "h1", "--", "sh", "-c", script).stdout.readline())


@contextlib.contextmanager
def full_pipe():
    """As the output of `lab up`, it keeps that from ever succeeding."""
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
@pytest.mark.parametrize("file", ["", "sumwired.log", "lock", "h4.vhost"])
def test_a_signal_to_up_as_each_file_appears(sumwire, number, file):
    with full_pipe() as output:
        up = sumwire.start("lab", "up", "star:hosts=4", stdout=output, start_new_session=True)
        while not (sumwire.runtime_dir / "default.lab" / file).exists():
            assert up.poll() is None
        os.killpg(up.pid, number)
        finish(up, -number)
    if number == signal.SIGTERM:
        assert remains(sumwire) == []
    wait_for_value(lambda: remains(sumwire), [])


def test_up_that_cannot_print_its_result_leaves_nothing(sumwire):
    with open("/dev/full", "w") as full:
        assert "cannot write" in sumwire.fails("lab", "up", "star:hosts=1", stdout=full)
    assert remains(sumwire) == []


def test_a_killed_up_ends_a_daemon_that_never_gets_ready(sumwire, tmp_path):
    (tmp_path / "sumwired").write_text("#!/bin/sh\necho started; exec sleep 600\n")
    (tmp_path / "sumwired").chmod(0o755)
    up = Sumwire(sumwire.env, [shutil.copy(program("sumwire"), tmp_path)]).start(
        "lab", "up", "star:hosts=1"
    )
    log = sumwire.runtime_dir / "default.lab/sumwired.log"
    wait_until(lambda: log.exists() and log.read_text())
    up.kill()
    finish(up, -signal.SIGKILL)
    wait_for_value(lambda: remains(sumwire), [])


@slow
def test_a_killed_down_is_finished(sumwire, lab):
    start_command(lab, STUBBORN)
    down = lab.start("lab", "down", start_new_session=True)
    wait_until(lambda: not is_running(lab.pid))
    os.killpg(down.pid, signal.SIGKILL)
    wait_for_value(lambda: remains(sumwire), [])


def test_down_typed_on_a_host(sumwire, lab):
    assert "is down" in lab.exec("h1", "sumwire", "lab", "down").stdout
    assert remains(sumwire) == []


def test_a_killed_run_ends_descendants_that_have_no_environment(lab):
    lab.require_taps()
    script = "env -i setsid sh -c 'echo $$; exec sleep 600' & wait"
    job = lab.start("lab", "run", "--hosts", "h1", "--", "sh", "-c", script)
    pid = int(job.stdout.readline())
    job.kill()
    wait_until(lambda: not is_running(pid))


@pytest.mark.parametrize(
    "mishap",
    [
        lambda folder: shutil.rmtree(folder),
        lambda folder: (folder / "control.sock").unlink(),
        lambda folder: (folder / "lock").unlink(),
        lambda folder: folder.rename(folder.with_name("other.lab")),
    ],
    ids=["folder removed", "socket removed", "lock removed", "folder renamed"],
)
def test_a_lab_that_cannot_be_reached_ends(sumwire, lab, mishap):
    start_command(lab)
    mishap(lab.directory)
    wait_for_value(lambda: remains(sumwire), [])
    assert "removed or renamed" in lab.log()


def test_a_lab_ends_when_a_parent_is_renamed(sumwire, lab_up, runtime_dir):
    (runtime_dir / "a").mkdir()
    lab = lab_up(runner=Sumwire({**sumwire.env, "SUMWIRE_RUNTIME_DIR": f"{runtime_dir}/a/run"}))
    (runtime_dir / "a").rename(runtime_dir / "b")
    wait_until(lambda: not is_running(lab.pid))
    assert not list((runtime_dir / "b/run").iterdir())


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: (folder / "lock").unlink()])
def test_the_old_daemon_spares_a_new_lab_of_its_name(lab_up, remove):
    old = lab_up(name="same")
    os.kill(old.pid, signal.SIGSTOP)
    remove(old.directory)
    new = lab_up(name="same")
    os.kill(old.pid, signal.SIGCONT)
    wait_until(lambda: not is_running(old.pid))
    new.exec("h1", "test", "-S", new.hosts["h1"]["vhost"])


@slow
def test_the_grace_does_not_run_while_the_job_is_stopped(lab):
    script = "[ $RANK = 1 ] && { echo $$; exit 3; }; read line; echo finished"
    reader, writer = os.pipe()
    words = "lab", "run", "--hosts", "h1,h2", "--grace", "1.5s", "--", "sh", "-c", script
    job = lab.start(*words, stdin=reader)
    failed = Path(f"/proc/{int(job.stdout.readline())}")
    wait_until(lambda: not failed.exists())
    job.send_signal(signal.SIGSTOP)
    time.sleep(1.6)
    job.send_signal(signal.SIGCONT)
    time.sleep(0.05)
    os.close(reader)
    os.close(writer)
    result = finish(job, 1)
    assert result.stdout == "finished\n" and "still ran" not in result.stderr
