"""What MkDocs adds to the pages: the command's options, and the pages that lie outside docs/."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from eigenlens.cli.app import parser_for

ROOT = Path(__file__).parents[2]
OUTSIDE = ("CHANGELOG.md", "CONTRIBUTING.md")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name in OUTSIDE:
        text = (ROOT / name).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    if "<!-- options -->" not in markdown:
        return markdown
    return markdown.replace("<!-- options -->", parser_for(["--help"]).generate_docs(heading_level=2))
