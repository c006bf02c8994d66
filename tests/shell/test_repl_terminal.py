"""Two visits to the prompt, key by key. Each process costs seconds, so the rest is tested without one."""

UP, TAB, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\t", "\x03", "\x04", "\x12"
BLOCK = 'V(n) ?- Firm(name: n, city: "Hull")\rV(n) ?- Firm(name: n, city: "York")'


def test_first_visit_and_the_next(terminal, endless):
    screen = terminal("--threads", "1", PAGER="sed -n -e s/^240/last/p -e s/^1.000000/paged/p")
    screen.until(".demo")
    screen.enter(".demo", "Route(m, team)")

    screen.clear()
    screen.send(UP, "baking bread")
    screen.send("\r", "4 rows")
    assert screen.look_of("Firm", "?- Firm")[0] == "blue"
    assert screen.look_of("baked", "Hollin") == ("green", True)
    assert screen.look_of("pies", "Hollin") == ("default", False)
    assert "█" in screen.text
    screen.enter(".why 1", '"bread" 0.')

    # Enter takes the chosen completion, then continues an unfinished entry, and last runs it.
    screen.clear()
    screen.send("?- Bi", "number, payee, amount")
    screen.send(TAB, "?- Bill(")
    screen.send("\r", "@row")
    screen.send("payee: p),\r", "...>")
    screen.send('p ~ "oxbow"\r', "Oxbow Glass and Glazing")

    screen.enter(f"\x1b[200~{BLOCK}\x1b[201~", "Defined V(n): 2 rules.")
    screen.enter(BLOCK, "Replaced V(n): 2 rules.")
    screen.enter("?- Firm(id: a), Bill(number: b)", "first 14 of 240 rows")
    screen.enter(".more", "last  F20  1012")
    screen.enter("W(count()) ?- Firm(name: a), Firm(name: b), Bill(payee: c), Bill(payee: d)", "1 row")
    screen.enter(".why 1", "paged  W row 1")

    screen.clear()
    screen.send('?- Firm(city: "whi', '"Whitby"')
    screen.child.send(CTRL_C)
    screen.prompt()

    screen.clear()
    screen.send(endless + "\r", "matching")
    screen.send(CTRL_C, "Cancelled.")
    assert "matching" not in screen.text
    screen.enter("M", "there is no relation `M`")
    screen.enter('?- V(n), n ~ "dairy"', "Bramblewick Dairy Co")
    screen.send("half an entry", "half an entry")
    screen.child.send(CTRL_C)
    screen.prompt()
    screen.child.send(CTRL_D)
    assert screen.status() == 0 and "Traceback" not in screen.raw

    screen = terminal("--load", "Bill=bills.csv", columns=200, NO_COLOR="1")
    screen.until("Loaded Bill(number, payee, amount): 12 rows.")
    screen.prompt()
    screen.send("?- Firm(i", "?- Firm(id: a), Bill(number: b)")
    screen.child.send(CTRL_C)
    screen.prompt()
    screen.send(CTRL_R + "oxbow", 'p ~ "oxbow"')
    screen.send("\r", lambda text: "search" not in text)
    screen.send("\r", "1 row")
    assert screen.look_of("Oxbow", "Glazing") == ("default", True)
    assert {cell.fg for line in screen.screen.buffer.values() for cell in line.values()} == {"default"}
    screen.prompt()
    screen.child.send(".quit\r")
    assert screen.status() == 0
