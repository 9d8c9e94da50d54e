"""conda-forge's llama.cpp against its own CPU back end, with F16 and quantised weights."""

import re
import signal
from pathlib import Path
from typing import Any

import numpy as np
import programs
import pytest
from apps import HERE, from_conda_forge, from_pypi, install, need, zl_exec
from pytorch import install_pytorch

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# It is long enough for cuBLAS, and leaves no doubt about the next words.
PROMPT = "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday, " * 3 + "Monday, Tuesday,"


def install_llama() -> Path:
    return from_conda_forge("llama", "llama.cpp=7880=cuda129*")


def preloading() -> dict[str, Any]:
    """A shared LLVM would load the system's older libstdc++ first."""
    is_shared = programs.setting("ZL_LLVM_SHARED") == "ON"
    return {"LD_PRELOAD": str(install_llama() / "lib/libstdc++.so.6")} if is_shared else {}


def run(device: str, *command: str | Path, **variables: Any) -> str:
    # ggml's fused product of a matrix and a vector may write its output over its input, which is a race.
    return zl_exec(device, *command, GGML_CUDA_DISABLE_FUSION="1", **preloading(), **variables)


def build(script: str, program: str, library: str) -> None:
    need("cc")
    prefix = install_llama()
    linking = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib,--allow-shlib-undefined"]
    libraries = [library, "-lggml", "-lggml-base", "-lm"]
    programs.run("cc", f"-I{prefix}/include", HERE / "scripts" / script, "-o", program, *linking, *libraries)


def build_decoder() -> None:
    build("llama_decode.c", "decode", "-lllama")


def pretrained(kind: str) -> Path:
    """llama.cpp's converter needs PyTorch."""
    prefix, python = install_llama(), install_pytorch()[0]
    converter = prefix / "bin/convert_hf_to_gguf.py"
    folder = install(
        "llama/model",
        [
            python,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--target",
            "FOLDER",
            "gguf==0.19.0",
            "sentencepiece",
        ],
        [
            python.with_name("hf"),
            "download",
            MODEL,
            "--local-dir",
            "FOLDER/hub",
            "--exclude",
            "*/*",
            "--exclude",
            "*.bin",
        ],
        [
            "env",
            "PYTHONPATH=FOLDER",
            python,
            converter,
            "FOLDER/hub",
            "--outtype",
            "f16",
            "--outfile",
            "FOLDER/F16.gguf",
        ],
    )
    if not (folder / f"{kind}.gguf").exists():
        run("cpu", prefix / "bin/llama-quantize", folder / "F16.gguf", "quantised.gguf", kind)
        programs.run("mv", "quantised.gguf", folder / f"{kind}.gguf")
    return folder / f"{kind}.gguf"


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("kind", ["F16", "Q8_0"])
def test_logits_of_a_random_model(kind: str, flash: str, device: str) -> None:
    """Its heads of 128 take 70,176 bytes of shared memory in flash attention."""
    build_decoder()
    programs.run(from_pypi("llama/gguf", "gguf==0.17.1"), HERE / "scripts/llama_model.py", "model.gguf", kind)

    def logits(backend: str) -> np.ndarray:
        printed = run(device, "./decode", "model.gguf", backend, flash, ZL_SIM_STATS="launches")
        return np.loadtxt(printed.splitlines())

    wanted, got = logits("cpu"), logits("gpu")
    assert wanted.shape == (5, 64) and wanted.std() > 0.5
    # The two back ends round the activations to 8 bits in different ways.
    np.testing.assert_allclose(got, wanted, atol=0.02 if kind == "F16" else 0.08)
    if device != "cpu":
        launches = Path("launches").read_text().count("flash_attn_ext_f16ILi128ELi128E")
        assert launches == (len(wanted) if flash == "on" else 0)


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("kind", ["F16", "Q4_K_M"])
def test_text_of_a_pretrained_model(kind: str, flash: str, device: str) -> None:
    if device != "cpu":
        pytest.skip("this would take hours on the simulator")
    build_decoder()
    wanted, got = (
        run(device, "./decode", pretrained(kind), backend, flash, PROMPT) for backend in ("cpu", "gpu")
    )
    assert wanted.startswith(" Wednesday, Thursday")
    assert got == wanted


@pytest.mark.parametrize(
    ("operation", "race"),
    [
        ("soft_max", "the shared array data_soft_max_f32: .* in kernel soft_max_f32"),
        ("group_norm", "the shared array s_sum: .* in kernel group_norm_f32"),
        ("transposed_copy", "the shared array tile: .* in kernel cpy_scalar_transpose"),
        ("feed_forward", "a buffer .* in kernel mul_mat_vec_f.*\nhint: blocks run in no order"),
        ("rms_norm", None),
        ("argsort", None),
        ("quantized_product", None),
    ],
)
def test_the_checker_names_the_races(operation: str, race: str | None, device: str) -> None:
    if device != "cpu":
        pytest.skip("checked mode needs the CPU")
    build("ggml_operation.c", "operation", "-lggml-cuda")
    status = -signal.SIGABRT if race else 0  # ggml aborts on any error of CUDA's.
    command = ["exec", "--checked", "--", "./operation", operation]
    logged = programs.zl(*command, status=status, GGML_NO_BACKTRACE=1, **preloading()).stderr
    assert re.search(f"data race at offset \\d+ of {race}", logged) if race else "zl: error" not in logged, (
        logged
    )
