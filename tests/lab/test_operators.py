"""Every type with every operator that it has, across two levels of switches and on the hosts."""

import itertools

import pytest
from harness import slow

FABRIC = "leaf-spine:leaves=2,spines=2,hosts=4"
FLOATS = ["f32", "bf16", "e4m3", "e5m2", "f16", "f64"]
INTEGERS = [sign + bits for sign in "iu" for bits in ("8", "16", "32", "64")]
PAIRS = {
    *itertools.product(FLOATS + INTEGERS, ["sum", "min", "max", "avg", "prod"]),
    *itertools.product(INTEGERS, ["band", "bor", "bxor", "land", "lor", "lxor"]),
}
EVERY_PAIR = ("allreduce", "-d", "all", "-o", "all", "-b", "20K", "-e", "20K", "-n", 1, "-w", 0)


@pytest.mark.parametrize("algo", ["switch", pytest.param("direct", marks=slow)])
def test_all_pairs_give_the_bits_of_the_contract(sumwire, algo):
    rows = sumwire.json("sim", FABRIC, *EVERY_PAIR, "--algo", algo)["results"]
    assert {(row["type"], row["op"]) for row in rows} == PAIRS
    assert {(row["algo"], row["wrong"]) for row in rows} == {(algo, 0)}


def test_a_workload_names_the_step_whose_type_lacks_its_operator(sumwire, tmp_path):
    workload = tmp_path / "flags.yaml"
    workload.write_text("steps:\n  - {allreduce: 1K, op: bor, type: half}\n")
    error = sumwire.fails("sim", FABRIC, "--workload", workload)
    assert "flags.yaml:2: operator bor is not defined for f16" in error
