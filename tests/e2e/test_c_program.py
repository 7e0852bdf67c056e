"""What generated C promises as a whole: its files, names, memory, state and portability."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.c_model import CC, STRICT, CModel, build
from tests.support.cases import Case, assert_same_outputs, read_data
from tests.support.dumps import assert_dumps_parse, pass_indices
from tests.support.nn_module import Module, interpret
from tests.support.nn_ops import Constant, data
from tests.support.paths import MODELS, ROOT

CONVNET, DENSE = Case(MODELS / "convnet"), Case(MODELS / "dense")
CONTROL = ROOT / "tests" / "passes" / "cgen" / "control.mlir"


def check_convnet(smelt, artifact, *flags, weights=None):
    inputs, expected = read_data(CONVNET.folder / "data_0.npz")
    shape = ",".join(map(str, inputs["image"].shape))
    report = smelt.compile(CONVNET.model, artifact, f"--input-shape=image={shape}", *flags)
    assert_same_outputs(CModel(artifact, report, weights=weights).run(inputs), expected)
    return report


def test_weights_can_lie_in_a_file_of_their_own(shared_smelt, tmp_path):
    (tmp_path / "data").mkdir()
    weights = tmp_path / "data" / "net é.bin"
    check_convnet(shared_smelt, tmp_path / "inside.c")
    check_convnet(shared_smelt, tmp_path / "outside.c", "--weights", weights, weights=weights)
    assert "char bytes[" in (tmp_path / "inside.c").read_text()
    assert "char bytes[" not in (tmp_path / "outside.c").read_text()
    assert f"OUTSIDE_WEIGHTS_BYTES {weights.stat().st_size}\n" in (tmp_path / "outside.h").read_text()


@pytest.mark.parametrize(
    ("output", "weights", "message"),
    [("m.c", "m.h", "choose another"), ("m.tflite", "w.bin", "target c"), ("m.c", "", "a file's name")],
)
def test_a_bad_weights_flag_is_wrong_usage(output, weights, message, shared_smelt, tmp_path):
    done = shared_smelt("compile", DENSE.model, "-o", output, "--weights", weights, status=2, cwd=tmp_path)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("compiler", [f"{CC} -std=c99", "c++ -x c++ -std=c++11"])
def test_two_models_link_into_one_program(compiler, shared_smelt, tmp_path):
    shared_smelt.compile(CONVNET.model, tmp_path / "2 my-net.c")
    shared_smelt.compile(CONTROL, tmp_path / "control.c")
    (tmp_path / "main.c").write_text("""
        #include "2 my-net.h"
        #include "control.h"
        static unsigned char memory[MODEL_2_MY_NET_WORKSPACE_BYTES]
            __attribute__((aligned(MODEL_2_MY_NET_ALIGNMENT)));
        static float image[MODEL_2_MY_NET_INPUT0_COUNT], classes[MODEL_2_MY_NET_OUTPUT0_DIM1];
        int main(void) {
            model_2_my_net_init(memory);
            int status = model_2_my_net_run(memory, image, classes);
            return status || !(classes[0] > 0) || control_workspace_size() != CONTROL_WORKSPACE_BYTES;
        }""")
    build(*compiler.split(), *STRICT, "-O2", *tmp_path.glob("*.c"), "-o", tmp_path / "main", "-lm")
    build(tmp_path / "main")


def test_the_code_has_no_heap_no_mutable_globals_and_only_its_own_kernels(shared_smelt, tmp_path):
    shared_smelt.compile(CONVNET.model, tmp_path / "model.c")
    build(CC, "-O2", "-fno-stack-protector", "-c", tmp_path / "model.c", "-o", tmp_path / "model.o")
    symbols = [
        line.split()[-2:]
        for line in subprocess.check_output(["nm", tmp_path / "model.o"], text=True).splitlines()
    ]
    assert {kind for kind, _ in symbols} <= set("TtrU")
    assert {name for kind, name in symbols if kind == "T"} == {
        "model_init",
        "model_run",
        "model_workspace_size",
    }
    assert {name for kind, name in symbols if kind == "U"} <= {"expf", "memcpy", "memset"}
    text = (tmp_path / "model.c").read_text()
    assert "/* sequential/conv2d/convolution */" in text
    assert "max_pool_f32" in text
    assert "average_pool" not in text


def test_names_stay_text(shared_smelt, tmp_path):
    names = ["int", "Class", "workspace", "a*/b\\0A#error", "a b", "a-b", "9", "\\C3\\A9", "size_t", "??/"]
    arguments = ", ".join(f'%x{i}: tensor<2xf32> {{smelt.name = "{name}"}}' for i, name in enumerate(names))
    (tmp_path / "model.mlir").write_text(f"""func.func @main({arguments}) -> tensor<2xf32> {{
        %y = "nn.neg"(%x3) : (tensor<2xf32>) -> tensor<2xf32> loc("*/ #error /* \\\\")
        return %y : tensor<2xf32>
    }}""")
    shared_smelt.compile(tmp_path / "model.mlir", tmp_path / "model.c")
    for language in ("c", "c++"):
        build(
            CC,
            "-x",
            language,
            *STRICT,
            "-fsyntax-only",
            "-include",
            tmp_path / "model.h",
            tmp_path / "model.c",
        )


def test_loops_branches_and_state(shared_smelt, tmp_path):
    model = CModel(tmp_path / "model.c", shared_smelt.compile(CONTROL, tmp_path / "model.c"))
    x, y = data(3), data(3, seed=1)
    for _ in range(2):
        total = np.array([1, 2, 3], "float32")
        for rounds in (0, 1, 4, 5):
            a, b, c = x, y, -x
            for index in range(rounds):
                a, b, c = b, a, (c + y if index < 2 else c * a)
            total = total + c
            expected = {"result0": a, "result1": b, "result2": total, "result3": total, "result4": x}
            assert_same_outputs(
                model.run({"arg0": x, "arg1": y, "arg2": np.array(rounds, "int32")}), expected
            )
        model.reset()


def test_the_workspace_is_close_to_the_peak_of_live_tensors(shared_smelt, tmp_path):
    m = Module()
    x = m.value(data(64, 32))
    for width in (192, 96, 256, 64, 128):
        wide = m.op("tanh", m.op("dense", x, Constant(data(width, 32)), Constant(data(width))))
        x = m.op("add", x, m.op("dense", wide, Constant(data(32, width)), Constant(data(32))))
    m.output("reduce_max", x, axes=[0], keep_dims=True)
    report = shared_smelt.compile(m.write(tmp_path / "model.mlir"), tmp_path / "model.c")
    assert CModel(tmp_path / "model.c", report).workspace_bytes == 64 * (256 + 32) * 4


@pytest.mark.parametrize("model", [CONVNET.model, CONTROL])
def test_every_dump_parses_and_gives_the_same_code(model, shared_smelt, mlir_opt, tmp_path):
    job = shared_smelt.compile(model, tmp_path / "model.c")["job"]
    code = (tmp_path / "model.c").read_text()
    assert_dumps_parse(shared_smelt, job, mlir_opt)
    for index in pass_indices(shared_smelt, job):
        (tmp_path / "dump.mlir").write_text(shared_smelt("ir", job, "--after", index, "--full").stdout)
        shared_smelt.compile(tmp_path / "dump.mlir", tmp_path / "model.c")
        assert (tmp_path / "model.c").read_text() == code, f"dump {index}"


@pytest.mark.parametrize("model", [CONVNET.model, CONTROL])
def test_edited_cgen_text_is_compiled_or_refused(model, shared_smelt, tmp_path):
    job = shared_smelt.compile(model, tmp_path / "model.c")["job"]
    text = shared_smelt("ir", job, "--after", "last", "--full").stdout
    kinds = [
        r"(?<=[ \[<x])-?\d+(?=[,\]x])",
        r'"cgen\.\w+"',
        r"%\w+",
        r"(?<=[<x])(f32|i32|i1)",
        r"\w+ = \[.*?\](?=[,}])",
    ]
    random, statuses = np.random.default_rng(1), set()
    passes = "func.func(cgen-fuse-epilogues, cgen-fuse-loops), cgen-plan-memory"
    for attempt in range(100):
        found = list(re.finditer(kinds[attempt % len(kinds)], text))
        choices = [match[0] for match in found] + ["-1", "0", str(2**62)] * 9 * (attempt % len(kinds) == 0)
        old, new = found[random.integers(len(found))], choices[random.integers(len(choices))]
        (tmp_path / "edited.mlir").write_text(text[: old.start()] + new + text[old.end() :])
        flags = ["--pipeline", passes * (attempt % 2), "-o", tmp_path / "edited.c"]
        statuses.add(shared_smelt("compile", tmp_path / "edited.mlir", *flags, status=None).returncode)
    assert statuses == {0, 1}


def int8_model():
    m = Module()

    def convert(op, x, scale, zero, gives):
        return m.op(
            op, x, Constant(np.array(scale, "float32")), Constant(np.array(zero, "int8")), gives=gives
        )

    def layer(op, x, shape, scale, **options):
        weights = convert("dequantize", Constant(data(*shape, dtype="int8")), 0.01, 0, "float32")
        y = m.op(
            op, convert("dequantize", x, 0.05, -3, "float32"), weights, Constant(data(shape[0])), **options
        )
        return convert("quantize", m.op("relu", y), scale, -3, "int8")

    x = layer("conv", data(1, 8, 8, 3, dtype="int8"), (8, 3, 3, 3), 0.25, padding="same")
    x = layer("conv", x, (8, 3, 3, 1), 0.08, groups=8, strides=[2, 2])
    m.output("reverse", layer("dense", x, (10, 8), 0.06), axes=[1])
    return m


def test_an_int8_model_runs_on_a_cortex_m(shared_smelt, tmp_path):
    if not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")):
        pytest.skip("needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm")
    m = int8_model()
    source = m.write(tmp_path / "model.mlir")
    report = shared_smelt.compile(source, tmp_path / "model.c")
    expected = CModel(tmp_path / "model.c", report).run(m.inputs)["result0"]
    assert (
        np.abs(expected - interpret(shared_smelt, source, m.inputs, tmp_path)["result0"].astype(int)).max()
        <= 2
    )
    assert len(np.unique(expected)) > 10
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "model.h"
        extern void _start(void);
        static const struct {{ unsigned stack; void (*reset)(void); }} vectors
            __attribute__((used, section(".vectors"))) = {{0x20010000, _start}};
        static unsigned char memory[MODEL_WORKSPACE_BYTES] __attribute__((aligned(MODEL_ALIGNMENT)));
        static const int8_t x[MODEL_INPUT0_COUNT] = {{{", ".join(map(str, m.inputs["arg0"].flat))}}};
        int main(void) {{
            int8_t y[MODEL_OUTPUT0_COUNT];
            model_init(memory);
            int status = model_run(memory, x, y);
            for (int i = 0; i < MODEL_OUTPUT0_COUNT; i++)
                printf("%d\\n", y[i]);
            return status;
        }}""")
    target = ["-mcpu=cortex-m3", "-mthumb", "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"]
    build(
        "arm-none-eabi-gcc",
        "-std=c99",
        "-Os",
        *STRICT,
        *target,
        *tmp_path.glob("*.c"),
        "-o",
        tmp_path / "main",
    )
    board = ["-M", "mps2-an385", "-nodefaults", "-nic", "none", "-display", "none", "-semihosting"]
    command = ["qemu-system-arm", *board, "-kernel", tmp_path / "main"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True, cwd=tmp_path)
    assert list(map(int, done.stdout.split())) == expected.flatten().tolist()
