"""Every link of the manual leads somewhere, and the README lists every page."""

import re
import unittest

from support import ROOT

PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def links(page):
    return re.findall(
        r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", re.sub("`[^`\n]*`", "", prose(page))
    )


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_to_one_heading(self):
        for page in (*PAGES, ROOT / "README.md", ROOT / "CHANGELOG.md"):
            for path, anchor in links(page):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.is_file())
                    if anchor:
                        self.assertEqual(anchors(target).count(anchor), 1)

    def test_the_readmes_table_has_every_page(self):
        table = (ROOT / "README.md").read_text().partition("| page | covers |")[2]
        listed = re.findall(r"\(docs/([\w-]+\.md)\)", table)
        self.assertEqual(sorted(listed), [page.name for page in PAGES])
