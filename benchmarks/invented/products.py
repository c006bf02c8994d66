"""Products as shops list them, and their variants."""

from typing import ClassVar

from .domain import Column, Domain
from .noise import join, squash
from .words import ADJECTIVES, JARGON, NOUNS, Zipf, coin, digits, letters, options, shuffled

# Each category's goods, and the sizes they come in.
CATALOGUE = {
    "Computers": (
        "Laptop|Notebook, Tablet, SSD|Solid State Drive, Flash Drive|USB Stick, Memory Card",
        "32 64 128 256 512",
        "GB|gb| GB",
    ),
    "TV & Video": (
        "LED TV|Television, Monitor|Display, Wall Mount, Projector Screen",
        "24 27 32 43 55 65",
        '"| inch|-Inch|in',
    ),
    "Audio": (
        "Speaker|Loudspeaker, Soundbar|Sound Bar, Amplifier|Amp, Subwoofer, AV Receiver",
        "20 40 60 100 250",
        "W| Watt| W",
    ),
    "Kitchen": (
        "Kettle, Blender, Slow Cooker, Air Fryer, Saucepan|Sauce Pan, Coffee Maker",
        "1.5 1.7 2 3.5 5",
        "L| Litre| l",
    ),
    "Beauty": (
        "Shampoo, Body Lotion, Face Cream, Shower Gel, Eau de Toilette|EDT",
        "50 100 250 400 750",
        "ml| ml| mL",
    ),
    "Grocery": (
        "Ground Coffee, Green Tea, Granola, Dark Chocolate, Pasta, Dog Food",
        "100 200 250 500 750",
        "g| g| grams",
    ),
    "Tools": (
        "Cordless Drill, Jigsaw|Jig Saw, Angle Grinder, Sander, Impact Driver",
        "12 18 20 24 36",
        "V| Volt|-Volt",
    ),
    "Shoes": ("Running Shoes, Hiking Boots, Trainers|Sneakers, Sandals", "37 38 39 40 42 44", " EU|EU"),
    "Software": (
        "Antivirus|Anti-Virus, Photo Editor, Office Suite, Accounting, Backup",
        "1 3 5 10 25",
        " User|-user| PC",
    ),
}
COLOURS = options("Black|Blk, White|Wht, Silver, Red, Blue, Grey|Gray, Green, Pink")
PUFFS = ("New", "Genuine", "Free Shipping", "- Retail", "(Boxed)", "Sale", "High Quality", "with Warranty")


class Products(Domain):
    name = "products"
    largest_group = 8
    known: ClassVar = {
        "title": Column("title|name|product|product name|item|description", 4.3, True, True),
        "brand": Column("brand|manufacturer|make", 0.3, True),
        "model": Column("model|model no|mpn|part number", 1),
        "barcode": Column("ean|upc|gtin|barcode", 2),
        "price": Column("price|list price|cost", 0.3),
        "category": Column("category|department", 0.1, True),
        "kind": Column("type|subcategory", 0.1, True),
        "colour": Column("colour|color", 0.1, True),
        "blurb": Column("details|long description|features", 0.3, True),
    }

    def prepare(self):
        rng = self.rng
        self.categories = rng.sample(list(CATALOGUE), rng.randint(1, len(CATALOGUE)))
        self.brands = Zipf(
            [(coin(rng, 2), rng.choice(self.categories)) for _ in range(6 + self.size // 20)], 3
        )
        self.coded = rng.choice((0, 0.6, 1, 1))
        return [
            "title",
            *self.some(
                brand=0.5,
                model=0.25 * self.coded,
                barcode=0.1,
                price=0.6,
                category=0.3,
                kind=0.15,
                colour=0.1,
                blurb=0.3,
            ),
        ]

    def new(self):
        rng = self.rng
        brand, category = self.brands(rng)
        goods, sizes, _ = CATALOGUE[category]
        coded = rng.random() < self.coded
        line = join(
            rng.choice((coin(rng, 2), rng.choice(NOUNS).title())),
            rng.choice(("", "", rng.choice(ADJECTIVES).title())),
        )
        return {
            "brand": brand,
            "category": category,
            "kind": rng.choice(options(goods)),
            "line": "" if coded and rng.random() < 0.4 else line,
            "model": (
                letters(rng, rng.randint(1, 3)),
                digits(rng, rng.randint(3, 4)),
                letters(rng, rng.randrange(3)),
            )
            if coded
            else (),
            "size": rng.choice(sizes.split()),
            "colour": rng.choice(COLOURS)
            if category not in ("Grocery", "Beauty", "Software") and rng.random() < 0.7
            else [""],
            "features": rng.sample(JARGON, 4) + rng.sample(NOUNS, 6),
            "cents": int(rng.lognormvariate(3.8, 1)) * 100 + 199,
            "barcode": digits(rng, 12),
        }

    def lookalike(self, thing):
        rng, kind, model = self.rng, self.rng.random(), thing["model"]
        other = thing | {"barcode": thing["barcode"][:8] + digits(rng, 4)}
        if kind < 0.25 and thing["colour"][0]:
            other["colour"] = rng.choice([colour for colour in COLOURS if colour != thing["colour"]])
            other["model"] = model and (*model[:2], other["colour"][0][0] + letters(rng, 1))
            return other, {"title", "model"}
        other["cents"] = int(thing["cents"] * rng.uniform(0.7, 1.6)) // 100 * 100 + 99
        if kind < 0.65:
            other["size"] = rng.choice(
                [size for size in CATALOGUE[thing["category"]][1].split() if size != thing["size"]]
            )
        elif not model:
            other["line"] = (
                join(thing["line"], rng.choice(("Pro", "Plus", "Mini", "Max", "2")))
                if kind < 0.8
                else coin(rng, 2)
            )
        if model:
            number = str(int(model[1]) + rng.choice((1, 5, 10, 100, 200)))
            other["model"] = rng.choice(((model[0], number, model[2]), (*model[:2], letters(rng, 2))))
        return other, {"title", "model"}

    def keys(self, thing):
        return [
            (thing["brand"], thing["model"] or (squash(thing["line"]), thing["size"], thing["colour"][0]))
        ]

    def write(self, thing, pen):
        rng, code = pen.rng, thing["model"]
        model = code and pen.pick(
            "model", ("{}{}{}", "{}-{}{}", "{}-{}{}", "{} {}{}", "{}{}/{}", "{}-{}-{}")
        ).format(*code)
        model = (model or "").rstrip("/-")
        size = thing["size"] + pen.pick("unit", CATALOGUE[thing["category"]][2].split("|"))
        colour, kind = pen.pick("colour", thing["colour"]), pen.pick("kind", thing["kind"])
        parts = {"b": thing["brand"], "l": thing["line"], "m": model, "k": kind, "s": size, "c": colour}
        if not pen.gentle:
            # With its model code a title can do without the rest, and a well named one without its code.
            if model and thing["line"] and pen.loses("no model", 0.3, 0.3, "title"):
                parts["m"] = ""
            elif model:
                parts |= {part: "" for part in "lsc" if pen.errs("title " + part, 0.35)}
            if self.has("brand") and pen.tends("no brand", 0.2):
                parts["b"] = ""
            parts["f"] = (
                " ".join(rng.sample(thing["features"][:5], rng.randint(1, 3))).title()
                if pen.errs("features", 0.8)
                else ""
            )
            parts["p"] = rng.choice(PUFFS) if pen.errs("puff", 0.4) else ""
        order = pen.pick("order", ("blmfkscp", "bmlskfcp", "blsfkcmp", "bclkfsmp", "lkfscbmp"))
        cents = (
            int(thing["cents"] * rng.uniform(0.8, 1.2))
            if not pen.gentle and pen.errs("price", 2)
            else thing["cents"]
        )
        blurb = thing["features"] if pen.gentle else shuffled(rng, thing["features"])[: rng.randint(3, 10)]
        return {
            "title": join(*(parts.get(part, "") for part in order)),
            "brand": thing["brand"] + pen.pick("maker", ("", "", "", "", " Inc.")),
            "model": model,
            "barcode": pen.pick("barcode", ("", "", "0")) + thing["barcode"],
            "price": pen.amount(cents),
            "category": thing["category"],
            "kind": kind,
            "colour": colour,
            "blurb": f"{kind} by {thing['brand']} with {', '.join(blurb[:-1])} and {blurb[-1]}",
        }
