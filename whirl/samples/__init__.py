"""The tables that `.demo` loads. Every firm and message in them is invented."""

from pathlib import Path

DEMO = str(Path(__file__).with_name("demo.whirl"))
SUGGESTED = {
    "Search a column": '?- Firm(name: n, trade: t), t ~ "baking bread"',
    "Join two tables that share no key, typos and all": (
        "?- Bill(payee: p), Firm(name: n), p ~[chars] n top 1 per p"
    ),
    "Classify: the three nearest tickets vote for a team": (
        "Route(m, team) ?- Inbox(m), Ticket(t, team), m ~ t top 3 per m"
    ),
}
