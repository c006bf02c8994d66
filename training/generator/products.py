"""Products as shops list them, and their variants."""

from collections.abc import Hashable, Iterable
from typing import ClassVar, NamedTuple

from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, join, squash
from training.generator.words import Zipf, coin, digits, letters, listed, options, shuffled, with_check_digit


class Unit(NamedTuple):
    sizes: list[str]
    spellings: list[str]
    thousandfold: str = ""


UNITS = {
    "GB": Unit(listed("2, 4, 8, 32, 64, 128, 500, 1000, 2000"), ["GB", "gb", " GB"], "TB"),
    "inch": Unit(listed("15.6, 19, 24, 27, 32, 43, 55, 65"), ['"', " inch", "-Inch", "in"]),
    "W": Unit(listed("20, 40, 60, 100, 250"), ["W", " Watt", " W"]),
    "ml": Unit(listed("50, 100, 250, 500, 750, 1500, 5000"), ["ml", " ml", " mL"], "l"),
    "g": Unit(listed("100, 200, 250, 500, 1000, 2500, 5000"), ["g", " g", " grams"], "kg"),
    "mcg": Unit(listed("25, 50, 100, 500, 5000, 25000, 50000, 100000"), ["mcg", " mcg", " µg"], "mg"),
    "V": Unit(listed("1.5, 12, 15, 18, 24, 36"), ["V", " Volt", "-Volt"]),
    "size": Unit(listed("S, M, L, XL, XXL"), ["", " size"]),
    "version": Unit(listed("2.0, 3.0, 3.5, 7, 8, 2004, 2007"), ["", " edition"]),
    "pack": Unit(listed("2, 3, 6, 12, 24, 100"), [" Pack", "-pack", "pk", " pcs", " ct"]),
}
# Each category's goods, and the unit that they come in.
CATALOGUE = {
    "Computers": ("Laptop|Notebook, Tablet, SSD|Solid State Drive, Flash Drive|USB Stick, Memory Card", "GB"),
    "TV & Video": ("LED TV|Television, Monitor|Display, Wall Mount, Projector Screen", "inch"),
    "Audio": ("Speaker|Loudspeaker, Soundbar|Sound Bar, Amplifier|Amp, Subwoofer, AV Receiver", "W"),
    "Drinks": ("Mineral Water, Orange Juice, Cola, Lager|Beer, Olive Oil", "ml"),
    "Beauty": ("Shampoo, Body Lotion, Face Cream, Shower Gel, Eau de Toilette|EDT", "ml"),
    "Grocery": ("Ground Coffee, Green Tea, Long Grain Rice, Dark Chocolate, Pasta, Dog Food", "g"),
    "Pharmacy": ("Tablets|Tabs, Capsules|Caps, Injection|Inj", "mcg"),
    "Tools": ("Cordless Drill, Jigsaw|Jig Saw, Angle Grinder, Sander, Battery", "V"),
    "Clothing": ("T-Shirt|Tee, Rain Jacket, Hoodie, Leggings", "size"),
    "Software": ("Antivirus|Anti-Virus, Photo Editor, Office Suite, Accounting, Backup", "version"),
    "Office": ("Ring Binder, Gel Pens, Labels, Ink Cartridge|Ink, Envelopes", "pack"),
}
COLOURS = options("Black|Blk, White|Wht, Silver, Red, Blue, Grey|Gray, Green, Pink")
PUFFS = listed("New, Genuine, Free Shipping, - Retail, (Boxed), Sale, High Quality, with Warranty")
MODEL_FORMS = ("{}{}{}", "{}-{}{}", "{}-{}{}", "{} {}{}", "{}{}/{}", "{}-{}-{}")
# The order of a title's brand, line, model, features, kind, size, colour and puff.
ORDERS = ("blmfkscp", "bmlskfcp", "blsfkcmp", "bclkfsmp", "lkfscbmp", "pbmlkfsc")


def _size(size: str, unit: Unit, pen: Pen) -> str:
    usual = 0.9 if unit.thousandfold and int(size) >= 1000 else 0.25
    if unit.thousandfold and int(size) >= 250 and pen.tends("larger unit", usual):
        number = f"{int(size) / 1000:g}".removeprefix(pen.pick("leading zero", ("", "", "", "0")))
        return number + pen.pick("unit space", ("", " ")) + unit.thousandfold
    return size + pen.pick("unit", unit.spellings)


class Products(Domain):
    name, family, naming, largest_group, batches = "products", "products", ("title",), 12, 0.03
    known: ClassVar = {
        "title": Column("title|name|product|product name|item|description", 4.3, True, True),
        "brand": Column("brand|manufacturer|make", 0.3, True),
        "model": Column("model|model no|mpn|part number", 1),
        "barcode": Column("ean|upc|gtin|barcode", 2),
        "size": Column("size|strength|capacity|weight|volume|dose", 1.5, needed=True),
        "price": Column("price|list price|cost", 0.3),
        "category": Column("category|department", 0.1, True),
        "kind": Column("type|subcategory", 0.1, True),
        "colour": Column("colour|color", 0.1, True),
        "blurb": Column("details|long description|features", 0.3, True),
    }

    def prepare(self) -> list[str]:
        rng, lexicon = self.rng, self.lexicon
        catalogue = [(name, options(goods), UNITS[unit]) for name, (goods, unit) in CATALOGUE.items()]
        categories = rng.sample(catalogue, rng.randint(1, len(catalogue))) if lexicon.english else []
        for _ in range(rng.choice((0, 3, 20)) if categories else rng.choice((2, 8, 30))):
            goods = [[lexicon.name("{a} {n}"), lexicon.name("{n}")][: rng.randint(1, 2)] for _ in range(4)]
            categories.append((lexicon.name("{n}"), goods, rng.choice(list(UNITS.values()))))
        brands = [
            {"name": coin(rng, 2), "category": rng.choice(categories), "boilerplate": lexicon.prose(20)}
            for _ in range(6 + self.size // rng.choice((8, 40)))
        ]
        self.brands: Zipf[Thing] = Zipf(brands, 3)
        self.coded, self.wordy = rng.choice((0, 0, 0.6, 1, 1)), rng.choice((0.2, 0.8, 3))
        facts = self.some(brand=0.55, model=0.3 * self.coded, barcode=0.12, price=0.6, blurb=0.35)
        # Where the size has a column of its own, the title names only the line.
        if rng.random() < (0.4 if self.tiny else 0.15):
            self.coded, facts = 0, ["size", *(fact for fact in facts if fact != "model")]
        self.scale = rng.choice((1, 0.1, 0.01))
        return ["title", *facts, *self.some(category=0.3, kind=0.15, colour=0.1)]

    def new(self) -> Thing:
        return self._product(self.brands(self.rng))

    def _product(self, brand: Thing) -> Thing:
        rng, (_, goods, unit) = self.rng, brand["category"]
        model = (
            letters(rng, rng.randint(1, 3)),
            digits(rng, rng.randint(3, 4)),
            letters(rng, rng.randrange(3)),
        )
        coded = rng.random() < self.coded
        line = self.lexicon.name(rng.choice(("{c}", "{c}", "{n}", "{n} {a}")))
        return {
            "brand": brand,
            "kind": rng.choice(goods),
            "line": "" if coded and rng.random() < 0.4 else line,
            "model": model if coded else (),
            "size": rng.choice(unit.sizes),
            "colour": rng.choice(COLOURS) if not unit.thousandfold and rng.random() < 0.6 else [""],
            "features": self.lexicon.prose(10).split(),
            "cents": int(rng.lognormvariate(3.8, 1)) * 100 + 199,
            "barcode": digits(rng, 12),
        }

    def sibling(self, thing: Thing) -> Lookalike:
        """Another line of the same range, with much the same description."""
        other = self._product(thing["brand"]) | taken(thing, "kind", "size", "colour")
        return other | {"features": other["features"][:3] + thing["features"][3:]}, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind, model = self.rng, self.rng.random(), thing["model"]
        other = thing | {"barcode": thing["barcode"][:8] + digits(rng, 4)}
        if kind < 0.25 and thing["colour"][0]:
            other["colour"] = rng.choice([colour for colour in COLOURS if colour != thing["colour"]])
            other["model"] = model and (*model[:2], other["colour"][0][0] + letters(rng, 1))
            return other, {"title", "model"}
        other["cents"] = int(thing["cents"] * rng.uniform(0.7, 1.6)) // 100 * 100 + 99
        if kind < 0.65 or self.has("size"):
            sizes = thing["brand"]["category"][2].sizes
            other["size"] = rng.choice([size for size in sizes if size != thing["size"]])
        elif not model:
            grade = rng.choice(("Pro", "Plus", "Mini", "Max", "2", "Upgrade", "Refill", "Light"))
            other["line"] = join(thing["line"], grade) if kind < 0.85 else coin(rng, 2)
        if model:
            number = str(int(model[1]) + rng.choice((1, 5, 10, 100, 200)))
            other["model"] = rng.choice(((model[0], number, model[2]), (*model[:2], letters(rng, 2))))
        return other, {"title", "model", "size"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        variant = thing["model"] or (squash(thing["line"]), thing["size"], thing["colour"][0])
        return [(thing["brand"]["name"], variant)]

    def _title(self, thing: Thing, parts: Row, pen: Pen) -> str:
        rng = pen.rng
        if not pen.gentle:
            # With its model code a title can do without the rest, and a well named one without its code.
            if parts["m"] and thing["line"] and pen.loses("no model", 0.4, 0.3, "title"):
                parts["m"] = ""
            elif parts["m"]:
                parts |= {part: "" for part in "lksc" if pen.errs("title " + part, 0.35)}
            else:
                parts |= {part: "" for part in "ksc" if pen.loses("title " + part, 0.2, 0.3, "title")}
            if self.has("brand") and pen.tends("no brand", 0.2):
                parts["b"] = ""
            if rng.random() < self.wordy * pen.pick("wordiness", (0.1, 0.5, 1)):
                parts["f"] = " ".join(rng.sample(thing["features"][:7], rng.randint(1, 5))).title()
            if pen.errs("puff", 0.4):
                parts["p"] = rng.choice((*PUFFS, f"({digits(rng, 6)})"))
        return join(*(parts.get(part, "") for part in pen.pick("order", ORDERS)))

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, brand, cents = pen.rng, thing["brand"], thing["cents"]
        category, _, unit = brand["category"]
        model = pen.pick("model", MODEL_FORMS).format(*thing["model"]).rstrip("/-") if thing["model"] else ""
        colour, kind = pen.pick("colour", thing["colour"]), pen.pick("kind", thing["kind"])
        parts = {"b": brand["name"], "l": thing["line"], "m": model, "k": kind, "c": colour}
        size = thing["size"]
        title = self._title(thing, parts | {"s": "" if self.has("size") else _size(size, unit, pen)}, pen)
        if not pen.gentle and pen.errs("price", 2):
            cents = int(cents * rng.uniform(0.7, 1.3))
        return {
            "title": title,
            "brand": brand["name"] + pen.pick("maker", ("", "", "", "", " Inc.")),
            "model": model,
            "barcode": pen.pick("barcode", ("", "", "0")) + with_check_digit(thing["barcode"]),
            "size": f"{float(size) * self.scale:g}" if size[0].isdigit() else size,
            "price": pen.amount(cents),
            # Shops seldom shelve things alike.
            "category": pen.pick("shelf", (category, category, kind, f"{category} > {kind}"), steady=True),
            "kind": kind,
            "colour": colour,
            "blurb": self._blurb(thing, title, pen) if self.has("blurb") else "",
        }

    def _blurb(self, thing: Thing, title: str, pen: Pen) -> str:
        rng = pen.rng
        if pen.gentle:
            return ", ".join(thing["features"])
        features = ", ".join(shuffled(rng, thing["features"])[: rng.randint(3, 10)])
        filler = self.lexicon.prose(pen.pick("filler", (0, 0, 8, 30)))
        boilerplate = thing["brand"]["boilerplate"] if pen.tends("boilerplate", 0.4) else ""
        return join(title if pen.tends("title again", 0.5) else "", features, filler, boilerplate, by=". ")


class Listings(Domain):
    """A marketplace, where each seller strings together some of a product's words and some of their own."""

    name, family, naming, largest_group, batches = "listings", "products", ("title",), 20, 0
    known: ClassVar = {
        "title": Column("title|listing|name", 4.3, True, True),
        "price": Column("price", 0.3),
        "seller": Column("seller|shop", 0, True),
    }

    def prepare(self) -> list[str]:
        rng, lexicon = self.rng, self.lexicon
        self.kinds = Zipf([lexicon.prose(8).split() for _ in range(4 + self.size // rng.choice((5, 25)))], 5)
        self.puffs = Zipf(lexicon.prose(30).split(), 2)
        self.sellers = Zipf([coin(rng) for _ in range(5 + self.size // 5)])
        self.copied = 0.7 if self.tiny else rng.choice((0.1, 0.3, 0.6))
        return ["title", *self.some(price=0.3, seller=0.2)]

    def new(self) -> Thing:
        return self._product(self.kinds(self.rng))

    def _product(self, kind: list[str]) -> Thing:
        rng = self.rng
        marks = [coin(rng), self.lexicon.terms(rng), letters(rng, 1) + digits(rng, 2), f"{digits(rng, 2)}0ml"]
        own = [marks[0], *rng.sample(marks[1:], rng.randrange(3))]
        words = own[:1] + kind[:2] + own[1:] + rng.sample(kind[2:], 3) + self.lexicon.prose(2).split()
        return {"kind": kind, "own": own, "words": words, "cents": int(rng.lognormvariate(7, 1))}

    def lookalike(self, thing: Thing) -> Lookalike:
        other = self._product(thing["kind"])
        if not self.tiny and self.rng.random() < 0.5:
            other["words"][0] = thing["words"][0]
        return other, set()

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [thing["own"][0]]

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, words = pen.rng, thing["words"]
        if rng.random() > self.copied:
            vital = 1 if pen.gentle else 0.88
            words = [
                word for word in words if rng.random() < (vital if word in thing["own"] else 0.6)
            ] or words
            words = words + rng.sample(thing["kind"], rng.randrange(3))
            cut = rng.randrange(len(words))
            words = words[cut:] + words[:cut] if rng.random() < 0.4 else words
        before, after = ([self.puffs(rng) for _ in range(rng.choice((0, 0, 1, 2)))] for _ in range(2))
        return {
            "title": rng.choice((str, str.title, str.title, str.upper))(join(*before, *words, *after)),
            "price": pen.amount(int(thing["cents"] * rng.uniform(0.8, 1.3))),
            "seller": self.sellers(rng),
        }
