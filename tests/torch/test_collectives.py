import json

from launching import HERE, launch

# In these the data goes from host to host.
NOT_REDUCED = {
    "host_to_host",
    "ring_of_messages",
    "messages_match_by_tag_then_in_order",
    "short_empty_and_own_messages",
    "coalesced_messages",
}


def test_all_cases(lab_up):
    lab = lab_up("star:hosts=4")
    chunks = json.loads(launch(lab, HERE / "ranks_main.py").stdout)
    assert {name.removeprefix("case_") for name in chunks if not chunks[name]} == NOT_REDUCED
    assert chunks["case_odd_tensors"] > 4_000_000 // 9000
    assert chunks["case_mixed_backends"] == 2 * 2  # for each group, its opening and the call
    assert lab.json("tree", "list")["trees"] == []
