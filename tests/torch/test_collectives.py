import json

from launching import HERE, launch

# In these the group fails, or the data goes from host to host.
NOT_REDUCED = {
    "host_to_host",
    "mismatch",
    "timeout_names_the_late_rank",
    "timeout_of_one_wait",
    "ctrl_c",
}


def test_all_cases(lab_up):
    lab = lab_up("star:hosts=4")
    chunks = json.loads(launch(lab, HERE / "ranks_main.py").stdout)
    assert {name.removeprefix("case_") for name in chunks if not chunks[name]} == NOT_REDUCED
    assert chunks["case_odd_tensors"] > 4_000_000 // 9000
    assert lab.json("tree", "list")["trees"] == []
