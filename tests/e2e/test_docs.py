"""The docs against the product, and the stored run that every release must still open."""
import re
import shutil

import pytest
from harness import ROOT, Run, bench

pytestmark = pytest.mark.stack_independent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = ROOT / "results" / "example"


@pytest.mark.parametrize("table", ["parameters", "metrics"])
def test_a_reference_page_is_its_table(table):
    assert (ROOT / "docs" / f"{table}.md").read_text() == bench("internal", table).stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text(),
                                              flags=re.M | re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_pages_that_the_source_names_exist():
    named = {name for folder in ("bench", "kernels", "plot", "configs", "scripts", "tests")
             for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"
             for name in re.findall(rb"docs/([\w-]+\.md)", path.read_bytes())}
    assert named and named <= {page.name.encode() for page in PAGES}


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/]+\.(?:[ch]|def|py))`", (ROOT / "docs/architecture.md").read_text())
    sources = [str(path) for folder in ("bench", "kernels", "plot")
               for path in (ROOT / folder).rglob("*")]
    assert named
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in sources)] == []


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.yaml")),
                         ids=lambda path: path.stem)
def test_a_shipped_config_says_what_it_asks_and_expands(config):
    assert "?" in config.read_text().partition("\nname:")[0]
    assert re.search(r"\b[1-9]\d* of \d+ cases would run here",
                     bench("--config", config.stem, "--dry-run").stdout)


def test_the_help_gives_each_shipped_config_its_whole_question():
    listed = bench("run", "--help").stdout.partition("Shipped configs:\n")[2].splitlines()
    assert len(listed) == len(list((ROOT / "configs").glob("*.yaml")))
    assert [line for line in listed if not line.endswith("?") or "#" in line] == []


def test_the_example_run_opens_whole(tmp_path):
    run = Run(shutil.copytree(EXAMPLE, tmp_path / "example"))
    cases = {row["case"] for row in run.summary}
    compared = bench("compare", run.folder, "--by", "io", "--csv").stdout
    assert set(re.findall(r"c[0-9a-f]{16}", compared)) == cases
    assert "fits" in bench("plan", run.folder, "--size", "1GiB", "--csv").stdout
    config = tmp_path / "config.yaml"
    config.write_text(re.search(r"^config:\n((?: .*\n)+)", (EXAMPLE / "run.yaml").read_text(),
                                re.M)[1])
    listed = bench("--config", config, "--set", "ranks=2", "--dry-run").stdout
    assert set(re.findall(r"c[0-9a-f]{16}", listed)) == cases
    bench("plot", run.folder)
    assert all(case in (run.folder / "report.html").read_text() for case in cases)
