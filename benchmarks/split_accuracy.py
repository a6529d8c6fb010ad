"""Stores the error of sgemm_split beside that of cuBLAS's SGEMM: Frobenius norms, relative to float64."""

from pathlib import Path

import cupy

import warpwright_kernels as wk
from warpwright.emit.project import Project
from warpwright.measure import machine
from warpwright.measure.instances import fingerprint
from warpwright.measure.results import ResultFile
from warpwright.measure.vendors import cublas


def main() -> None:
    file = ResultFile(Path("site/results"), "accuracy", "sgemm_split", ("gpu", "shape", "inputs"))
    function = Project(Path("specs"), Path("generated"), wk.__name__).functions["sgemm_split"]
    kernel = {"variant": "split", "hash": fingerprint(function, function.variant("split"))}
    rng = cupy.random.default_rng(0)
    for size in (256, 4096, 8192):
        for inputs, draw in (("normal", rng.standard_normal), ("positive", rng.random)):
            a, b = draw((size, size), "f4"), draw((size, size), "f4").T
            exact, sgemm = a.astype("f8") @ b.astype("f8"), cupy.empty_like(a)
            cublas.gemm(a, b, sgemm, "f32")
            results = {"error": wk.sgemm_split(a, b, variant="split"), "sgemm_error": sgemm}
            errors = {key: float(cupy.linalg.norm(x - exact) / cupy.linalg.norm(exact)) for key, x in results.items()}
            print(size, inputs, errors)
            subject = {"gpu": machine.gpu().name, "shape": [size] * 3, "inputs": inputs}
            file.store(subject | kernel | errors | {"machine": machine.description()})


if __name__ == "__main__":
    main()
