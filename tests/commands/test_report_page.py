"""`approxsw report`."""

from html.parser import HTMLParser
from types import SimpleNamespace

from approxsw.job.output.types import TopKey
from approxsw.reports.page import views


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.names, self.text = set(), []
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text.append(data)


def test_the_page_keeps_keys_and_file_names_as_text(shell):
    key, name = '<script>alert("{{ 1 }}")</script>', '"><img src=x onerror=alert(1)>'
    shell("run", shell.write(name, f"{key}\t7"), "-o", "out", "--mapper", "cat", "--report", "r")
    shell("report", "r", "-o", "page.html")
    page = Page(shell.read("page.html"))
    assert {key, name, "Timeline", "Similarity", "Top keys"} <= set(page.text)
    assert not page.names & {"script", "img", "src", "href", "onerror"}


def test_the_page_draws_an_interval_that_holds_zero_from_zero():
    keys = [TopKey("a", "-10", "-50", "10"), TopKey("b", "-30", "-40", "-20")]
    rows = views.key_rows(SimpleNamespace(top_keys=keys))
    assert [(row.interval.left, row.interval.width) for row in rows] == [(0, 100), (40, 40)]
