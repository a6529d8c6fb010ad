"""PyTorch's engines, with two processes on gloo."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("transformers")


def test_ddp_fsdp2_and_dtensors_give_the_gradients_of_one_process(tmp_path):
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, Path(__file__).with_name("two_processes.py"), tmp_path]
    run = subprocess.run(
        command, env=os.environ | settings | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.split()[-5:] == ["ddp", "fsdp2", "tensor_parallel_model", "dtensor_layers", "dtensor_loss"]
