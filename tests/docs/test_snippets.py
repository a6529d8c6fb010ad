"""Runs every Python block and every spec in the README and the manual."""

import re
import textwrap

import numpy as np
import pytest
import yaml

import warpwright_kernels as wk
from support import CATALOGUE, ROOT, write_project

_BLOCK = re.compile(r"^(?: *<!-- (\w+): (.*) -->\n)?( *)```(\w+)\n((?s:.*?))^\3```$", re.MULTILINE)


def blocks(page, language):
    """Each block's code, and what the comment above it says, if there is one."""
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [(textwrap.dedent(code), {key: value}) for key, value, _, kind, code in found if kind == language]


def pages_with(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "site" / "docs").rglob("*.md"))]
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in pages if blocks(page, language)]


def normal(*shape, dtype="f4"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_runs(page):
    names = {"np": np, "wk": wk, "normal": normal}
    for code, comment in blocks(page, "python"):
        source = f"{comment.get('given', '')}\n{code}"
        for optional in set(re.findall(r"(?:import|from) (torch|dask|transformers)", source)):
            pytest.importorskip(optional)
        exec(compile(source, str(page), "exec"), names)


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_specs_generate(page, tmp_path):
    """A page's specs make one project, with its tuning tables, its kernels and the shipped specs that it extends."""
    specs, tables, files = {}, [], {}
    for i, (code, comment) in enumerate(blocks(page, "yaml")):
        spec = yaml.safe_load(code)
        if "extends" in comment:
            spec = {"name": f"part{i}", "extends": comment["extends"]} | spec
        if "function" in spec:
            tables.append(spec)
            continue
        for variant in spec.get("variants", {}).values():
            if "source" in variant:
                files[variant["source"]] = next(cu for cu, _ in blocks(page, "cuda") if variant["kernel"] in cu)
        specs[spec["name"]] = spec
        while "extends" in spec and spec["extends"] not in specs:
            spec = yaml.safe_load((CATALOGUE.specs / CATALOGUE.functions[spec["extends"]].path).read_text("utf-8"))
            specs[spec["name"]] = spec
    project = write_project(tmp_path, *(yaml.dump(spec, sort_keys=False) for spec in specs.values()), **files)
    for table in tables:
        folder = project.specs / "tuning" / table["gpu"].lower().replace(" ", "-")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{table['function']}.yaml").write_text(yaml.dump(table))
    project.generate()
    assert all(callable(getattr(project.module, name)) for name in specs)
    assert all(any(variant.tuned for variant in project.functions[table["function"]].variants) for table in tables)
