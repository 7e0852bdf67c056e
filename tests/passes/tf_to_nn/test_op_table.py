"""Every row of the table of TensorFlow ops, on operands and attributes that mostly make no sense."""

import os
import random
import re

import pytest

from tests.support.paths import ROOT

ROWS = re.findall(
    r"^TF_OP\((\w+), (\d+), (\w+), (\w+),", (ROOT / "compiler/tf/to_nn/ops.def").read_text(), re.MULTILINE
)
SEEDS = range(int(os.environ.get("SMELT_RANDOM_MODULES", "2")))
TRIES = 30
NUMBERS = [0, 1, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, 17, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
NUMBER_ATTRIBUTES = [
    "axis",
    "batch_dims",
    "batch_dim",
    "seq_dim",
    "block_size",
    "k",
    "num_bits",
    "depth_radius",
    "groups",
    "begin_mask",
    "end_mask",
    "ellipsis_mask",
    "new_axis_mask",
    "shrink_axis_mask",
]
LIST_ATTRIBUTES = ["ksize", "ksizes", "strides", "rates", "dilations", "squeeze_dims", "shape", "boundaries"]
CHOICES = {
    "padding": ['"SAME"', '"VALID"', '"EXPLICIT"'],
    "data_format": ['"NHWC"', '"NCHW"'],
    "explicit_paddings": ["[0, 0, 1, 2, 3, 0, 0, 0]", "[1]"],
    "mode": ['"REFLECT"', "1"],
    "equation": ['"ab,bc"', '"...a->a"', '"aa->b"'],
    "is_training": ["true", "false"],
    "DstT": ["i1", "f16"],
    "out_type": ["i64", "f32"],
}


def test_rows_are_sorted_for_bisection():
    names = [row[0] for row in ROWS]
    assert len(names) > 200
    assert names == sorted(set(names))


def tensor_type(sizes, element):
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


def random_argument_type(dice):
    sizes = dice.choices([0, 1, 2, 2, 2, 2, 4, "?", "?"], k=dice.choice([0, 1, 1, 2, 2, 3, 4, 4, 4, 5, 16]))
    return tensor_type(sizes, dice.choice(["f32"] * 6 + ["i32", "i32", "i64", "i1", "ui8", "f16"]))


def random_constant(dice, name):
    count = dice.choice([None, None, 1, 2, 2, 3, 4, 4, 17])
    numbers = dice.choices(NUMBERS, k=count or 1)
    element = "i64" if max(numbers) >= 2**31 or min(numbers) < -(2**31) else "i32"
    kind = tensor_type([count] if count else [], element)
    value = f"dense<{numbers if count else numbers[0]}> : {kind}"
    return kind, f'{name} = "tf.Const"() {{value = {value}}} : () -> {kind}'


def random_attributes(dice):
    attributes = {name: dice.choice(NUMBERS) for name in NUMBER_ATTRIBUTES if dice.random() < 0.4}
    for name in LIST_ATTRIBUTES:
        attributes[name] = [1, *dice.choices(NUMBERS, k=dice.choice([2, 2, 2, 2, 3])), 1]
    attributes |= {name: dice.choice(choices) for name, choices in CHOICES.items()}
    return ", ".join(f"{name} = {value}" for name, value in attributes.items())


def random_module(dice):
    arguments = {f"%a{i}": random_argument_type(dice) for i in range(200)}
    constants = {f"%c{i}": random_constant(dice, f"%c{i}") for i in range(200)}
    types = arguments | {name: kind for name, (kind, _) in constants.items()}
    pools = [list(arguments), list(constants)]
    lines = [line for _, line in constants.values()]
    for name, least, most, results in ROWS * TRIES:
        if name == "Const" or name.endswith(("If", "Case", "While")) or results == "0":
            continue
        count = int(least) + (dice.randrange(3) if most == "ANY_COUNT" else 0)
        operands = [dice.choice(pools[dice.random() < (0.6 if i else 0.15)]) for i in range(count)]
        result_count = dice.randint(1, 3) if results == "ANY_COUNT" else int(results)
        attributes = random_attributes(dice)
        lines.append(
            f'%r{len(lines)}:{result_count} = "tf.{name}"({", ".join(operands)}) {{{attributes}}}'
            f" : ({', '.join(types[x] for x in operands)}) -> ({', '.join(['tensor<*xf32>'] * result_count)})"
        )
    signature = ", ".join(f"{name}: {kind}" for name, kind in arguments.items())
    return "\n".join([f"func.func @main({signature}) {{", *lines, "return", "}"])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_lowering_crashes(seed, smelt, tmp_path):
    """Shape inference lowers each op and carries on after one that fails, so one job tries them all."""
    model, result = tmp_path / "ops.mlir", tmp_path / "inferred.mlir"
    model.write_text(random_module(random.Random(seed)))
    smelt("compile", model, "--pipeline", "tf-shape-inference", "--no-snapshots", "-o", result)
    lowered = set(re.findall(r'"tf\.(\w+)".* -> \(?tensor<[^*]', result.read_text()))
    # Ops on lists are tried too, but none is given a list here, and a list has no shape to show.
    on_tensors = [row for row in ROWS if not re.search("TensorList|TensorArray", row[0])]
    assert len(lowered) > len(on_tensors) / 2
