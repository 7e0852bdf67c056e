"""smelt_add_model, from an installed copy."""

import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from tests.support.cases import Case
from tests.support.litert import LiteModel
from tests.support.paths import BUILD, MODELS, ROOT

GENERATORS = ["Ninja", "Unix Makefiles"]
HEADING = "cmake_minimum_required(VERSION 3.22)\nproject(p {})\nfind_package(smelt REQUIRED)\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
    return folder


class Project:
    def __init__(self, folder, prefix, env):
        self.source, self.binary = folder / "my sourcé", folder / "my build"
        self.prefix, self.env = prefix, env
        self.source.mkdir()

    def cmake(self, *arguments, fails=False):
        done = subprocess.run(
            ["cmake", *arguments], env=self.env, capture_output=True, text=True, timeout=300
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def configure(self, *flags, **options):
        return self.cmake(
            "-S", self.source, "-B", self.binary, f"-DCMAKE_PREFIX_PATH={self.prefix}", *flags, **options
        )

    def build(self):
        """Returns the models and the C files that were compiled."""
        log = self.cmake("--build", self.binary)
        return sorted(
            re.findall(r"Compiling the model (\w+)", log) + re.findall(r"Building .*/(\w+\.c\w*)\.o", log)
        )

    def mark_changed(self, name):
        """Makes the file newer than every output, however coarse the file system's clock."""
        newest = max(path.stat().st_mtime_ns for path in self.binary.rglob("*"))
        while (self.source / name).stat().st_mtime_ns <= newest:
            os.utime(self.source / name)


@pytest.fixture
def project(smelt, prefix, tmp_path):
    return Project(tmp_path, prefix, smelt.env)


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_example_runs_and_its_second_build_compiles_nothing(project, generator):
    shutil.copytree(ROOT / "deploy" / "cmake-example", project.source, dirs_exist_ok=True)
    project.configure("-G", generator)
    assert project.build() == ["layer", "layer.c", "layer_lite", "predict.cpp"]
    assert subprocess.check_output([project.binary / "predict"]) == b"3 0 2.5\n"
    assert LiteModel(project.binary / "layer.tflite").run({"x": np.float32([1, 2, 3])})["y"].tolist() == [
        3,
        0,
        2.5,
    ]
    assert project.build() == []

    model = project.source / "layer.mlir"
    model.write_text(model.read_text().replace("-1.0", "4.0"))
    project.mark_changed("layer.mlir")
    project.build()
    assert subprocess.check_output([project.binary / "predict"]) == b"3 9 2.5\n"


def save_with_external_data(path, factor):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[2] y) {y = Mul(x, w)}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([factor, 1]), "w"))
    onnx.save(model, path, save_as_external_data=True, location="w data.bin", size_threshold=0)


@pytest.mark.parametrize("generator", GENERATORS)
def test_every_file_that_a_compile_reads_is_a_dependency(project, generator):
    shutil.copytree(MODELS / "dense" / "model", project.source / "saved")
    shutil.copy(MODELS / "dense" / "data_0.npz", project.source)
    save_with_external_data(project.source / "scale.onnx", 2)
    (project.source / "my.rules").write_text("sub(x, y) -> add(x, y)\n")
    (project.source / "CMakeLists.txt").write_text(
        HEADING.format("NONE")
        + "smelt_add_model(dense MODEL saved TARGET tflite OPTIONS --inputs data_0.npz --check-each)\n"
        + "smelt_add_model(scale MODEL scale.onnx OUTPUT out/scale.tflite OPTIONS --rules my.rules ${MORE})\n"
        + "smelt_add_model(unbuilt MODEL absent.onnx TARGET tosa EXCLUDE_FROM_ALL)\n"
    )
    project.configure("-G", generator)
    assert project.build() == ["dense", "scale"]
    Case(MODELS / "dense").check(project.binary / "dense.smelt" / "dense.tflite")
    for name in ["saved/variables/variables.data-00000-of-00001", "saved/saved_model.pb", "data_0.npz"]:
        project.mark_changed(name)
        assert project.build() == ["dense"], name
    project.mark_changed("saved/fingerprint.pb")
    assert project.build() == []

    (project.source / "w data.bin").write_bytes(np.float32([5, 1]).tobytes())
    project.mark_changed("w data.bin")
    assert project.build() == ["scale"]
    assert LiteModel(project.binary / "out" / "scale.tflite").run({"x": np.float32([1, 2])})[
        "y"
    ].tolist() == [5, 2]
    project.mark_changed("my.rules")
    assert project.build() == ["scale"]
    project.configure("-DMORE=--check-each")
    assert project.build() == ["scale"]


def test_a_generated_model_in_cpp_for_a_system_without_shared_libraries(project):
    (project.source / "CMakeLists.txt").write_text(
        HEADING.format("CXX")
        + f'add_custom_command(OUTPUT m.mlir COMMAND cp "{ROOT}/deploy/cmake-example/layer.mlir" m.mlir)\n'
        + 'smelt_add_model(net MODEL "${CMAKE_BINARY_DIR}/m.mlir" WEIGHTS flash/net.bin)\n'
    )
    assert "Warning" not in project.configure("-GNinja", "-DCMAKE_SYSTEM_NAME=Generic")
    assert project.build() == ["net", "net.c"]
    assert (project.binary / "flash" / "net.bin").exists()
    assert " T net_run" in subprocess.check_output(["nm", project.binary / "libnet.a"], text=True)


@pytest.mark.parametrize(
    ("call", "message"), [("m a.onnx", "takes MODEL"), ("m MODEL a TARGET wasm", "'wasm'")]
)
def test_a_wrong_call_is_explained(project, call, message):
    (project.source / "CMakeLists.txt").write_text(HEADING.format("NONE") + f"smelt_add_model({call})\n")
    assert message in project.configure(fails=True)


def test_an_output_has_the_target_that_the_command_would_give_it(project):
    call = f'smelt_add_model(net MODEL "{MODELS / "mixed.mlir"}" OUTPUT net.LITE)'
    (project.source / "CMakeLists.txt").write_text(HEADING.format("NONE") + call)
    project.configure()
    assert project.build() == ["net"]
    assert (project.binary / "net.LITE").read_bytes()[4:8] == b"TFL3"
