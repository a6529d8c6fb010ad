"""The MkDocs hook: it adds the generated pages and the report, and fills in each page's `{= macro() =}`."""

import inspect
import tempfile
from pathlib import Path
from typing import Any

import jinja2
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import manual
from manual import course, drawings, fitting, keys, reference, searching
from manual.attention import AttentionChecks
from manual.catalogue_pages import Catalogue
from manual.charts import Charts
from manual.choices import chosen
from manual.drawings.canvas import figure
from manual.evidence import Evidence
from manual.figures import Figures
from manual.sources import Sources
from manual.training import Training
from manual.untuned import untuned
from warpwright.measure.report import document
from warpwright.measure.report.record import Record

# Jinja's usual delimiters occur in CUDA and in the templates that pages quote.
_JINJA = jinja2.Environment("{=%", "%=}", "{=", "=}", "{=#", "#=}", undefined=jinja2.StrictUndefined)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    results, project = manual.ROOT / "site" / "results", manual.catalogue()
    record = Record(results, manual.reported())
    catalogue = Catalogue(project, record)
    for path, markdown in catalogue.pages():
        files.append(File.generated(config, path, content=markdown))
    section = next(entry["Catalogue"] for entry in config.nav or () if "Catalogue" in entry)
    section[1:] = [f"catalogue/{name}.md" for name in manual.written(project)]

    with tempfile.TemporaryDirectory() as folder:
        report = document.write(record, Path(folder))[:1] if record.timings else []
        for each in [*report, *results.glob("bench.csv")]:
            files.append(File.generated(config, f"report/{each.name}", content=each.read_bytes()))

    def downloads() -> str:
        named = {"report.pdf": "the report as a PDF", "bench.csv": "every timing as CSV"}
        links = [f"[{words}](report/{name})" for name, words in named.items() if f"report/{name}" in files.src_uris]
        return f"Download {' or '.join(links)}." if links else ""

    macros: dict[str, Any] = {"downloads": downloads, "reference": reference, "catalogue": catalogue}
    macros |= {"figure": figure, "draw": drawings, "exercise": course.exercise, "solution": course.solution}
    macros |= {"keys": keys, "functions": project.functions, "names": list(manual.written(project))}
    macros["chosen"] = chosen
    macros["untuned_names"] = sorted({each.function.name for each in record.defaults()} - set(macros["names"]))
    macros["untuned"] = lambda: untuned(record)
    macros["trial"] = Figures(Record(results, manual.trials().functions)).step
    macros["trial_spec"] = Sources(manual.trials()).spec
    for source in (
        Figures(record),
        Evidence(record),
        Charts(record),
        Training(record),
        AttentionChecks(record),
        Sources(project),
    ):
        macros |= {name: method for name, method in inspect.getmembers(source) if not name.startswith("_")}
    _JINJA.globals.update(macros)
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.generated_by:
        return markdown
    markdown = _JINJA.from_string(markdown).render()
    path = Path(page.file.src_uri)
    if path.parent.name == "learn":
        return course.Course(config.nav or (), Path(config.docs_dir, "learn")).linked(path.name, markdown)
    return markdown


def on_page_content(html: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    return fitting.fitted(html)


def on_post_build(config: MkDocsConfig) -> None:
    searching.index_flags(Path(config.site_dir))
