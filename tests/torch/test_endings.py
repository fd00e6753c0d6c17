import re

from launching import HERE, chunks_reduced, launch

SCRIPT = HERE / "ranks_ending.py"


def test_ddp_raises_and_names_a_killed_rank(lab_up):
    lab = lab_up("star:hosts=2")
    errors = launch(lab, SCRIPT, "killed", status=1).stderr
    assert re.search(r"\[rank0\]: RuntimeError.*sumwire: .*rank 1", errors), errors
    assert "h1 (rank 0) exited with status 1" in errors
    assert chunks_reduced(lab.json("counters")) > 0


def test_recv_raises_and_names_a_killed_rank(lab_up):
    errors = launch(lab_up("star:hosts=2"), SCRIPT, "killed_before_sending", status=1).stderr
    assert re.search(r"\[rank0\]: .*SumwireError: sumwire: .*rank 1", errors), errors


def test_torchrun_restarts_with_a_new_job_and_exits_cleanly(lab_up):
    lab = lab_up("star:hosts=2")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1"]
    through = ("env", "-u", "SUMWIRE_JOB")
    result = launch(lab, *torchrun, SCRIPT, "raises", hosts="h1", through=through)
    assert re.search(r"SumwireError: .*rank 1.*OSError: the disk is full", result.stderr)
    jobs, sums = zip(*(line.split() for line in result.stdout.splitlines()), strict=True)
    assert jobs[0] == jobs[1] != jobs[2] == jobs[3]
    assert jobs[4:] == ("finished", "finished")
    assert set(sums) == {"2"}
    assert chunks_reduced(lab.json("counters")) > (4 << 20) // 9000
    assert lab.json("tree", "list")["trees"] == []
