import json

import pytest
from launching import HERE, chunks_reduced, launch

SCRIPT = HERE / "ranks_training.py"
STEPS, MODEL_BYTES = 30, 4 * (33 * 256 + 257 * 256 + 257)
TORCHRUN = (
    'unset SUMWIRE_JOB; exec "$0" -m torch.distributed.run --nnodes $WORLD_SIZE --node-rank $RANK '
    '--master-addr $MASTER_ADDR --master-port $MASTER_PORT "$@"'
)


def reports(result):
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]


def test_gloos_loss_and_the_same_bits_twice_on_a_lossy_fabric(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=4", "--loss", "1%")
    runs, hosts = ("ddp:sumwire", "fsdp:sumwire"), "h1,h2,h3"
    first = reports(launch(lab, SCRIPT, *runs, hosts=hosts))
    once = chunks_reduced(lab.json("counters"))
    assert once > 2 * STEPS * MODEL_BYTES // 9000

    again = reports(launch(lab, SCRIPT, *runs, hosts=hosts, through=("sh", "-c", TORCHRUN)))
    counters = lab.json("counters")
    assert chunks_reduced(counters) > 1.9 * once
    assert sum(switch["results_resent"] for switch in counters["switches"].values()) > 0
    assert again == first

    gloo = reports(launch(lab_up("star:hosts=3"), SCRIPT, "ddp:gloo", "fsdp:gloo"))
    assert len(first) == 2
    for ours, theirs in zip(first, gloo, strict=True):
        assert ours["losses"] == pytest.approx(theirs["losses"], rel=1e-4)
        assert ours["losses"][-1] < ours["losses"][0] / 4


def test_a_pipeline_trains_to_gloos_loss_on_a_lossy_fabric(lab_up):
    """Nothing is reduced, so every loss and every weight has Gloo's bits."""
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=2", "--loss", "1%")
    [ours] = reports(launch(lab, SCRIPT, "pipeline:sumwire"))
    assert sum(host["drops"]["link_loss"] for host in lab.json("counters")["hosts"].values()) > 0
    [gloo] = reports(launch(lab_up("star:hosts=2"), SCRIPT, "pipeline:gloo"))
    assert ours == gloo
    assert ours["losses"][-1] < ours["losses"][0] / 4
