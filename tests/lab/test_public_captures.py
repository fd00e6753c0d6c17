"""Other projects' test captures, where they are beside the checkout.

They hold other people's addresses, so they are only ever replayed offline.
"""

import csv
import os
from pathlib import Path

import pytest

pytest_plugins = ["replaying"]

FOLDER = Path(os.environ.get("TEST_CAPTURES", Path(__file__).parents[3] / "shared/captures"))


@pytest.mark.skipif(not FOLDER.is_dir(), reason=f"there are no public captures in {FOLDER}")
def test_public_captures_are_read_whole(replay):
    with (FOLDER / "MANIFEST.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    assert rows
    for row in rows:
        if row["link_type"] == "netlink":
            assert "NETLINK" in replay.fails(FOLDER / row["file"])
        else:
            assert replay(FOLDER / row["file"]).report["read"] == int(row["packets"]), row
