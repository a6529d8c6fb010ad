"""From a folder of YAML files to checked functions."""

import builtins
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from warpwright.expr.names import name_problem
from warpwright.expr.parse import suggestion
from warpwright.expr.steps import NoGradient
from warpwright.model.function import Function, Gradients
from warpwright.ops import OPS
from warpwright.ops.base import ANY_LAYOUT
from warpwright.ops.folding.halves import kept_axes
from warpwright.runtime.signature import Signature
from warpwright.spec import automatic, gradients, tables, variants
from warpwright.spec.document import Document, read_document
from warpwright.spec.mistakes import Mistake, Place, SpecError
from warpwright.spec.quantised import read_quantised
from warpwright.spec.ranges import read_ranges
from warpwright.spec.schema import FORMAT, SpecKeys, op_of, operand_dtypes
from warpwright.spec.search import read_search
from warpwright.spec.signature import check_outputs, read_formula, read_parameters
from warpwright.spec.tolerance import output_dtypes, output_tolerances, read_tolerances
from warpwright.spec.validation import validate

_NOT_INHERITED = ("name", "doc", "extends")
_TAKEN_BY_PACKAGE = ("cuda", "include", "np", "rt")
_HARMLESS_WHEN_WRONG = {"doc", "tolerance", "shapes", "search", "layouts", "format", "extends"}


def _yaml_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir())
    return sorted(path for path in found if not any(name[0] == "." for name in path.relative_to(folder).parts))


def spec_files(folder: Path) -> list[Path]:
    """Every spec below a folder. Hidden files and tuning tables are not specs."""
    return [path for path in _yaml_files(folder) if not path.is_relative_to(folder / tables.FOLDER)]


def table_files(folder: Path) -> list[Path]:
    """Every tuning table that belongs to a folder of specs."""
    return _yaml_files(folder / tables.FOLDER)


def _read(files: list[Path], mistakes: list[Mistake]) -> list[Document]:
    documents = []
    for file in files:
        try:
            documents.append(read_document(file))
        except SpecError as error:
            mistakes += error.mistakes
    return documents


def load_specs(folder: Path) -> dict[str, Function]:
    """Every function in a folder, by name. Raises SpecError with all the mistakes in all its files."""
    mistakes: list[Mistake] = []
    documents = _read(spec_files(folder), mistakes)
    if not documents and not mistakes:
        reason = "there is no .yaml file in this folder" if folder.is_dir() else "there is no such folder"
        mistakes.append(Mistake(Place(folder, 1), f"{reason}. Pass --specs, or start with `warpwright init DIR`."))

    named: dict[str, Document] = {}
    for document in documents:
        name = document.data.get("name")
        if isinstance(name, str) and (first := named.setdefault(name, document)) is not document:
            document.complain(("name",), f"{first.file}:{first.place('name').line} is also called {name}. Rename one.")
    found = [(each, _function(each, folder)) for each in documents if _inherit(each, named, ())]
    functions = {function.name: function for _, function in found if function}
    for document, function in found:
        if function and function.gradients:
            _add_derived(functions, function.gradients, document, folder, named)
    mistakes += [mistake for document in documents for mistake in document.mistakes]
    sound = not mistakes  # otherwise a table would seem to name variants that are missing
    for table in _read(table_files(folder), mistakes):
        if sound:
            tables.apply_table(functions, table)
        else:
            tables.read_table(table)
        mistakes += table.mistakes
    if mistakes:
        raise SpecError(mistakes)
    return dict(sorted(functions.items()))


def _inherit(document: Document, named: Mapping[str, Document], heirs: tuple[Document, ...]) -> bool:
    """Fills in the keys of the spec that this one extends. False if that cannot be done."""
    name = document.data.get("extends")
    if not isinstance(name, str):
        return True
    parent = named.get(name)
    if parent is None:
        document.complain(("extends",), f"no spec in this folder is called {name}. {suggestion(name, named)}")
        return False
    if any(parent is each for each in (*heirs, document)):
        document.complain(("extends",), f"extending {name} leads back to this spec.")
        return False
    if not _inherit(parent, named, (*heirs, document)):
        return False
    document.inherit(parent, [key for key in parent.data if key not in document.data and key not in _NOT_INHERITED])
    return True


def _function(document: Document, folder: Path) -> Function | None:
    """Checks all that can be checked, leaving out only what depends on a part that is already wrong."""
    written_format = str(document.data.get("format", FORMAT))
    if written_format.isdecimal() and int(written_format[:9]) != FORMAT:
        message = f"this spec has format {written_format}, and this Warpwright reads format {FORMAT}. Upgrade it."
        document.complain(("format",), message)
        return None
    keys, wrong = validate(SpecKeys, document.data, document, ())
    op, entries = op_of(document.data), document.data.get("variants", {})
    if op is None or not isinstance(entries, dict) or "variants" in wrong:
        return None
    read = {name: variants.read_keys(name, entry, op.name, document) for name, entry in entries.items()}
    if keys is None:
        return None
    keys = keys.model_copy(update={"op": op.name})
    _check_header(keys, document)
    search = read_search(keys.search, op.name, document)
    function = _top(keys, wrong, document, folder)
    if function is None:
        return None
    found = [variants.read_variant(name, *pair, function, document) if pair else None for name, pair in read.items()]
    sound = [variant for variant in found if variant]
    if len(sound) == len(found):
        if keys.auto or not entries:
            sound += automatic.variants_of(function, sound)
        variants.check_coverage(function, sound, document)
    function = replace(function, variants=tuple(sound), search=search)
    if keys.gradients and not document.mistakes:
        try:
            return replace(function, gradients=gradients.derive(function, keys.gradients))
        except NoGradient as reason:
            document.complain(("gradients",), str(reason))
    return function


def _add_derived(
    functions: dict[str, Function], derived: Gradients, document: Document, folder: Path, named: Collection[str]
) -> None:
    """Adds the functions of a backward pass. Their mistakes are laid at the key that asked for them."""
    for spec in derived.specs:
        own, name = Document(document.file, dict(spec)), spec["name"]
        if name in named:
            document.complain(("gradients",), f"the backward pass needs the name {name}. Rename the spec that has it.")
        elif name not in functions and (function := _function(own, folder)):
            # The forward call has settled the types, so autocast must not.
            functions[name] = replace(function, signature=function.signature._replace(autocast=None), derived_spec=spec)
        for mistake in own.mistakes[:1]:
            document.complain(("gradients",), f"the derived spec {name} is refused: {mistake.message}")


def _name_problem(name: str) -> str | None:
    """The first rule that a function's name breaks. The name that it offers may break a later one."""
    if problem := name_problem(name):
        return problem
    if name != name.lower():
        return f"a function's name is lower-case, as it also names files. Try {name.lower()}."
    if name in _TAKEN_BY_PACKAGE or hasattr(builtins, name):
        return f"{name} would hide a name that the package needs. Try my_{name}."
    return None


def _check_header(keys: SpecKeys, document: Document) -> None:
    op, name = OPS[keys.op], keys.name
    if problem := _name_problem(name):
        while (offered := re.search(r"Try (\w+)\.$", problem)) and (further := _name_problem(offered[1])):
            problem = problem[: offered.start()] + further.rpartition(". ")[2]
        document.complain(("name",), problem)
    for key in () if op.takes_formula else ("epilogue", "formula", "inputs", "outputs", "out_dtype"):
        if getattr(keys, key):
            document.complain((key,), f"{op.name} has no formula, so it takes no {key}. Remove it.")
    if keys.grouped and not op.is_form:
        document.complain(("grouped",), f"{op.name} cannot be grouped; only gemm and dual_gemm can. Remove the key.")
    of_attention = ["out_dtype", *["outputs"] * (not op.is_derived)]
    for key in of_attention if op.masks else ("mask", "lse", *["score"] * (not op.takes_formula)):
        if getattr(keys, key):
            document.complain((key,), f"{op.name} takes no {key}. Remove it.")
    for key in ("epilogue", "formula", "score") if op.takes_formula else ():
        if key != op.formula_key and getattr(keys, key) is not None:
            document.complain((key,), f"{op.name} has no {key}. Write {op.formula_key}.")
    for layout in keys.layouts or ():
        if op.layouts == (ANY_LAYOUT,):
            document.complain(("layouts",), f"{op.name} takes every memory order. Remove layouts.")
            break
        if layout not in op.layouts:
            document.complain(("layouts",), f"{op.name} has no layout {layout}. {suggestion('', op.layouts)}")
    for i, shape in enumerate(keys.shapes):
        if len(shape) != len(op.size_names):
            example = list(op.default_shapes[0])
            document.complain(
                ("shapes", i), f"a shape of {op.name} is [{', '.join(op.size_names)}], such as {example}."
            )
        elif (nearest := op.nearest_shape(shape)) != shape:
            document.complain(("shapes", i), f"{op.name} cannot have these sizes. {list(nearest)} works.")


def _top(keys: SpecKeys, wrong: set[str], document: Document, folder: Path) -> Function | None:
    """What the function computes: all but its variants."""
    op = OPS[keys.op]
    if not op.takes_formula:
        keys = keys.model_copy(update={op.formula_key: None, "inputs": {}, "outputs": {}, "out_dtype": None})
    if op.masks:
        keys = keys.model_copy(update={"outputs": keys.outputs if op.is_derived else {}, "out_dtype": None})
    if (read := read_quantised(keys, op, document)) is None:
        return None
    keys, quantised = read
    if refused := [dtype for dtype in keys.dtype if dtype not in op.dtypes]:
        hint = suggestion("", operand_dtypes(document.data))
        document.complain(("dtype",), f"{op.name} does not take {refused[0]}. {hint}")
        return None
    if {"f32", "tf32"} <= set(keys.dtype):
        document.complain(("dtype",), "f32 and tf32 arrays look alike, so a call could not choose. Write two specs.")
    parameters, defaults = read_parameters(keys, op, quantised, document)
    signature = Signature(keys.dtype, tuple(parameters), options=tuple(op.options))
    usual = {dtype: op.usual_tolerance(dtype, output_dtypes(signature, dtype)) for dtype in keys.dtype}
    tolerance = read_tolerances(keys.tolerance, usual, op, signature, document, ("tolerance",))
    if (wrong & set(SpecKeys.model_fields)) - _HARMLESS_WHEN_WRONG:
        return None

    mistakes = len(document.mistakes)
    formula = read_formula(keys, op, parameters, document)
    sound = len(document.mistakes) == mistakes
    if formula is None or not sound:
        # The variants can still be checked, against the plainest function with these inputs.
        plain = keys.model_copy(update={op.formula_key: None, "mask": None, "outputs": {}})
        formula = read_formula(plain, op, parameters, Document(document.file))
        assert formula
    layouts = tuple(layout for layout in keys.layouts or () if layout in op.layouts) or op.layouts
    doc = (keys.doc or "").strip() or f"`{formula.texts[0].splitlines()[-1]}`, by {op.name}."
    path = document.file.relative_to(folder)
    function = Function(keys.name, op.name, doc, path, signature, defaults, layouts, formula, tolerance, keys.shapes)
    function = op.completed(replace(function, output_values=op.output_values, quantised=quantised))
    function = replace(function, ranges=read_ranges(keys, op, parameters, document))
    stated = (name for name, entry in keys.inputs.items() if entry.shape and entry.default is not None)
    function = replace(function, fallbacks=frozenset(stated))
    unstated = [dtype for dtype in keys.dtype if tolerance[dtype] is usual[dtype] and sound]
    function = replace(function, output_tolerances={each: output_tolerances(function, op, each) for each in unstated})
    if sound:
        check_outputs(keys, op, function.signature, document)
        for message in (messages := list(op.mistakes(function))):
            document.complain((op.formula_key,), message)
        if messages and kept_axes(function):  # no variant can be checked against it
            return None
    return function
