"""Companies: legal forms, generic words and numbered series."""

from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

from training.generator import addresses
from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, join, squash
from training.generator.words import ROMAN, Zipf, digits, letters, options, shuffled

FORMS = {
    "en": options(
        "Inc.|Inc|Incorporated, Ltd|Limited|Ltd., LLC|L.L.C.|Limited Liability Company,"
        "Corp.|Corporation|Corp,Co.|Company|Co, PLC|plc|Public Limited Company, LLP|L.L.P.,"
        "LP|L.P.|Limited Partnership, Pty Ltd|Pty. Limited"
    ),
    "de": options(
        "GmbH|G.m.b.H.|Gesellschaft mit beschränkter Haftung, AG|Aktiengesellschaft,"
        "GmbH & Co. KG|GmbH und Co KG"
    ),
    "fr": options("SARL|S.A.R.L.|Société à responsabilité limitée, SA|S.A.|Société Anonyme, SAS|S.A.S."),
    "es": options("S.L.|SL|Sociedad Limitada, S.A.|SA|Sociedad Anónima, S.A. de C.V.|SA de CV"),
    "it": options("S.r.l.|SRL|Società a responsabilità limitata, S.p.A.|SpA|Società per Azioni"),
    "nl": options("B.V.|BV|Besloten Vennootschap, N.V.|NV|Naamloze Vennootschap"),
    "sv": options("AB|Aktiebolag, HB|Handelsbolag"),
    "pt": options("Ltda|Ltda.|Limitada, S.A.|S/A"),
    "pl": options("Sp. z o.o.|sp zoo|Spółka z ograniczoną odpowiedzialnością, S.A.|Spółka Akcyjna"),
    "ru": options(
        "OOO|Obshchestvo s ogranichennoy otvetstvennostyu|LLC,"
        "AO|Aktsionernoe obshchestvo|JSC|Joint Stock Company,ZAO|Zakrytoe aktsionernoe obshchestvo|CJSC,"
        "TOV|Tovarystvo z obmezhenoyu vidpovidalnistyu"
    ),
}
TRADES = options(
    "Services|Svcs, Systems|Sys, Technologies|Tech|Technology, Engineering|Eng, Manufacturing|Mfg,"
    "Consulting, Capital,Logistics, Foods, Energy, Construction|Constr, Properties|Props, Insurance|Ins,"
    "Management|Mgmt, Trading, Media,Pharmaceuticals|Pharma, Laboratories|Labs, Motors, Financial|Finl,"
    "Associates|Assoc, Industries|Inds, Software,Communications|Comms, Electric, Bank, Investments|Invts,"
    "Solutions, Healthcare|Health Care, Transport, Steel,Brothers|Bros, Supply, Packaging, Chemicals,"
    "Mining, Security, Design, Printing, Plumbing & Heating, Real Estate"
)
GENERIC = options(
    "Group|Grp, Holdings|Hldgs, International|Intl|Int'l, Partners, Enterprises, Global, Worldwide"
)
SERIES = (
    ROMAN,
    [str(year) for year in range(2011, 2025)],
    [f"No. {number}" for number in range(1, 14)],
    ["Series " + letter for letter in "ABCDEF"],
)


class Firms:
    """Invents and spells company names."""

    def __init__(self, domain: Domain):
        rng, language = domain.rng, domain.locale[:2]
        self.rng, self.surnames, self.lexicon = rng, domain.surnames, domain.lexicon
        self.languages = rng.choice([[language]] * 4 + [[language, *FORMS], ["ru", "ru", "pl", "en"]])
        self.trades = Zipf(shuffled(rng, TRADES), 4)
        self.funds = rng.choice((0, 0.03, 0.1, 0.6))

    def stem(self) -> str:
        rng, surname, kind = self.rng, self.surnames, self.rng.random()
        if kind < 0.35:
            return rng.choice(("{}", "{}", "{} & {}", "{}-{}")).format(surname(rng), surname(rng))
        if kind < 0.45:
            return letters(rng, 3)
        if kind < 0.55:
            return self.lexicon.name("{n}") + rng.choice(("Point", "Works", "Line", "Bridge", "Net"))
        return self.lexicon.name(rng.choice(("{c}", "{c}", "{a} {n}", "{c} {n}")))

    def new(self) -> Thing:
        rng = self.rng
        language = rng.choice(self.languages)
        firm: Thing = {
            "stem": self.stem(),
            "trade": self.trades(rng) if rng.random() < (0.3 if language == "ru" else 0.75) else [""],
            "generic": rng.choice(GENERIC) if rng.random() < 0.25 else [""],
            "form": rng.choice(FORMS[language]),
            "form first": language == "ru",
            "series": "",
        }
        if rng.random() < self.funds:
            kind = rng.choice(
                ("Fund", "Equity Fund", "Ventures", "Income Trust", "Opportunities Fund", "Funding")
            )
            firm |= {"generic": [kind], "series": rng.choice(rng.choice(SERIES))}
        return firm

    def write(self, firm: Thing, pen: Pen) -> str:
        stem = firm["stem"].replace("&", pen.pick("and", ("&", "&", "and")))
        if stem.isupper() and pen.errs("dotted", 0.3):
            stem = ".".join(stem) + "."
        if pen.errs("hyphen", 0.4):
            stem = stem.replace("-", " ")
        trade, generic = (
            pen.rng.choice(firm[p]) if pen.errs("short", 0.5) else firm[p][0] for p in ("trade", "generic")
        )
        if not firm["series"] and not pen.gentle:
            generic = "" if pen.errs("no generic word", 0.4) else generic
            if len(stem) > 6 and pen.loses("no trade", 0.15, 0.6, "name"):
                trade = ""
            if pen.errs("added word", 0.05):
                stem = "The " + stem
            elif pen.errs("division", 0.08):
                generic = join(
                    generic, pen.rng.choice(("Europe", "USA", "(UK)", "Head Office", "c/o Accounts"))
                )
        name = join(stem, trade, generic, firm["series"])
        form = "" if pen.tends("no form", 0.22) else pen.pick("form", firm["form"])
        if firm["form first"] and pen.tends("form first", 0.8):
            return join(form, f'"{name}"' if pen.tends("quotes", 0.2) else name)
        return join(name, form, by=pen.pick("form comma", (" ", " ", " ", ", ")))


class Companies(addresses.Located):
    name, family, occasions, largest_group = "companies", "firms", 0.45, 300
    known: ClassVar = addresses.COLUMNS | {
        "name": Column("company|name|company name|supplier|vendor|business name|account name", 4, True, True),
        "phone": Column("phone|telephone|main phone", 2),
        "site": Column("website|url|domain|web", 2),
        "email": Column("email|contact email", 1.5),
        "code": Column("vat number|tax id|registration no|ein", 2.5),
        "sector": Column("industry|sector|category", 0.1, True),
        "staff": Column("employees|headcount|size", 0.1),
    }

    def prepare(self) -> list[str]:
        self.firms = Firms(self)
        if self.rng.random() < 0.3:
            return ["name"]
        where = (
            self.atlas.layout() if self.rng.random() < 0.45 else self.some(city=0.8, country=0.2, region=0.2)
        )
        return [
            "name",
            *where,
            *self.some(phone=0.3, site=0.25, email=0.2, code=0.35, sector=0.25, staff=0.1),
        ]

    def new(self, **facts: Any) -> Thing:
        rng, home = self.rng, self.atlas.home()
        firm: Thing = (
            self.firms.new() | {"home": home, "phone": self.atlas.phone(home), "code": digits(rng, 9)} | facts
        )
        site = squash(firm["stem"] + firm["trade"][-1]) + rng.choice((".com", ".com", ".net", ".co", ".eu"))
        return firm | {"site": site, "staff": int(5000 ** rng.random()), "sector": rng.choice(TRADES)[0]}

    def sibling(self, thing: Thing) -> Lookalike:
        """Another firm of the group, or another that is registered at the same agent's address."""
        if self.rng.random() < 0.5 or not thing["trade"][0]:
            return self.new(home=thing["home"]), set()
        shared = taken(thing, "stem", "home", "form", "form first", *["phone"] * (self.rng.random() < 0.5))
        other = self.new(**shared, trade=self.rng.choice(TRADES), series="")
        return other | ({} if self.tiny else taken(thing, "site")), {"name"}

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind = self.rng, self.rng.random()
        if thing["series"] and kind < 0.85:
            series = next(series for series in SERIES if thing["series"] in series)
            near = abs(series.index(thing["series"]) + rng.choice((-2, -1, 1, 1, 2))) % len(series)
            return thing | {"series": series[near], "code": digits(rng, 9)}, {"name"}
        shared = ["trade", "generic", "form", "form first", "series"]
        if kind > 0.6 and self.has("code") and thing["stem"].isalpha():
            stem = thing["stem"]
            for _ in range(rng.randint(1, 2)):
                at = rng.randrange(1, len(stem) + 1)
                stem = stem[:at] + rng.choice("aeioulnr") + stem[at + 1 :]
            return self.new(
                **taken(thing, *shared), stem=stem, home=self.atlas.home(thing["home"]["town"])
            ), {"code"}
        if kind < 0.3 and thing["trade"][0]:
            return self.new(stem=thing["stem"], trade=rng.choice(TRADES), series=""), {"name"}
        other = self.new(**taken(thing, *shared))
        if kind < 0.65:
            other["home"] = thing["home"] if kind < 0.4 else self.atlas.home(thing["home"]["town"])
        return other, {"name"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        stem, trade = squash(thing["stem"]), thing["trade"][0]
        yield stem, trade, thing["series"]
        # A bare name would pass for a short form of any other with that stem.
        if self.tiny and not trade:
            yield from ((stem, other[0], thing["series"]) for other in TRADES)

    def write(self, thing: Thing, pen: Pen) -> Row:
        home, phone = thing["home"], thing["phone"]
        if not pen.gentle and pen.loses("moved", 0.1, self.address_worth):
            home = self.atlas.home(home["town"])
        if not pen.gentle and pen.loses("other line", 0.2, 1):
            phone = phone[:-3] + digits(pen.rng, 3)
        return self.where(home, pen) | {
            "name": self.firms.write(thing, pen),
            "phone": pen.phone(phone),
            "site": pen.pick("site", ("{}", "www.{}", "https://www.{}/", "http://{}")).format(thing["site"]),
            "email": pen.pick("mailbox", ("info", "info", "sales", "accounts")) + "@" + thing["site"],
            "code": pen.pick("code", ("", "", pen.country, pen.country + " "))
            + pen.pick("code groups", ("", "", " ")).join(thing["code"][at : at + 3] for at in (0, 3, 6)),
            "sector": thing["trade"][0] or thing["sector"],
            "staff": str(
                round(thing["staff"] * (pen.rng.uniform(0.8, 1.3) if pen.errs("staff", 0.8) else 1))
            ),
        }
