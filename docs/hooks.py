"""What MkDocs needs so that pages which are written for the repository also work as a site."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import affectkit

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
LISTINGS = {".py": "python", ".toml": "toml", ".cff": "yaml"}


def address(path: Path) -> str:
    """Where a file of the repository lies in the site."""
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(ROOT).as_posix()}{'.md' * (path.suffix in LISTINGS)}"


def linked(page: Path) -> list[Path]:
    return [(page.parent / link).resolve() for link in LINK.findall(page.read_text("utf-8"))]


PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
SOURCES = {address(page): page for page in PAGES}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Bring in the files outside docs/ that pages link to, and list pages that the nav lacks."""
    for path in {*PAGES, *(target for page in PAGES for target in linked(page))}:
        if path.is_file() and not path.is_relative_to(DOCS):
            content = path.read_bytes()
            if language := LISTINGS.get(path.suffix):
                head = f"# `{path.relative_to(ROOT).as_posix()}`\n\n````{language}\n"
                content = head.encode() + content + b"````\n"
            files.append(File.generated(config, address(path), content=content))
    if unlisted := [name for name in SOURCES if repr(name) not in repr(config.nav)]:
        config.nav = [*(config.nav or ()), {"More": unlisted}]
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    name = page.file.src_uri
    if name == "api.md":
        public = sorted(affectkit.__all__, key=lambda one: (not one.islower(), one))
        markdown += "".join(f"\n::: affectkit.{one}\n" for one in public)
    if name not in SOURCES:
        return markdown

    def in_site(link: re.Match[str]) -> str:
        target = address((SOURCES[name].parent / link[0]).resolve())
        return Path(os.path.relpath(target, Path(name).parent)).as_posix()

    return LINK.sub(in_site, markdown)
