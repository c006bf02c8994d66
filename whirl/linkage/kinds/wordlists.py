"""What people write in place of a value, and the words that they shorten. All are as folding leaves them."""

from functools import cache

from whirl.similarity.folding import words_of


def _short_forms(table: str) -> dict[str, str]:
    """From `short: long, long; ...`."""
    entries = (entry.split(":") for entry in table.split(";"))
    return {" ".join(words_of(long)): short.strip() for short, longs in entries for long in longs.split(",")}


def _listed(entries: str) -> list[str]:
    return [entry.strip() for entry in entries.split(",")]


PLACEHOLDERS = _listed("""
    n a, nan, nat, nil, none, null, unknown, unk, undefined, unspecified, missing, blank, empty, tbd, tba,
    tbc, unbekannt, inconnu, desconocido, sconosciuto, onbekend, anonymous, withheld, redacted, xx, xxx, xxxx,
    not available, not applicable, not known, not given, not provided, not specified, not stated, no data,
    no name, no email, no phone, no address, no value, name unknown
""")

LEGAL_FORMS = _short_forms("""
    inc: incorporated, incorporation; corp: corporation; co: company, compagnie, cie; ltd: limited;
    llc: limited liability company, limited liability co; llp: limited liability partnership;
    lp: limited partnership; plc: public limited company, public limited co; pty: proprietary; pvt: private;
    jsc: joint stock company; gmbh: gesellschaft mit beschränkter haftung, ges mbh; ag: aktiengesellschaft;
    kg: kommanditgesellschaft; ohg: offene handelsgesellschaft; ev: eingetragener verein;
    ug: unternehmergesellschaft; gbr: gesellschaft bürgerlichen rechts; eg: eingetragene genossenschaft;
    sarl: société à responsabilité limitée; sas: société par actions simplifiée;
    sa: société anonyme, sociedad anónima, sociedade anônima, spółka akcyjna, anonymi etaireia;
    sci: société civile immobilière; sl: sociedad limitada; ltda: limitada, sociedade limitada;
    srl: società a responsabilità limitata, sociedad de responsabilidad limitada; spa: società per azioni;
    bv: besloten vennootschap, besloten vennootschap met beperkte aansprakelijkheid;
    nv: naamloze vennootschap; ab: aktiebolag, aktiebolaget; as: aksjeselskap, aktieselskab, a/s,
    akciová společnost, anonim şirketi; aps: anpartsselskab; oy: osakeyhtiö; sti: şirketi;
    spzoo: spółka z ograniczoną odpowiedzialnością, sp. z o.o., spółka z o.o.;
    sro: společnost s ručením omezeným, spol. s r.o.; kft: korlátolt felelősségű társaság;
    doo: društvo s ograničenom odgovornošću; kk: kabushiki kaisha, kabushiki gaisha; bhd: berhad;
    sdn: sendirian; pt: perseroan terbatas; uab: uždaroji akcinė bendrovė;
    ooo: общество с ограниченной ответственностью, ооо, obshchestvo s ogranichennoy otvetstvennostyu,
    obshchestvo s ogranichennoi otvetstvennostiu, obschestvo s ogranichennoy otvetstvennostyu;
    ao: акционерное общество, ао, aktsionernoe obshchestvo; pao: публичное акционерное общество, пао,
    publichnoe aktsionernoe obshchestvo; oao: открытое акционерное общество, оао,
    otkrytoe aktsionernoe obshchestvo; zao: закрытое акционерное общество, зао,
    zakrytoe aktsionernoe obshchestvo; tov: товариство з обмеженою відповідальністю, тов,
    tovarystvo z obmezhenoyu vidpovidalnistyu
""")
STREET_WORDS = _short_forms("""
    st: street, str, strasse, saint; rd: road; ave: avenue, av, avenida; blvd: boulevard, blv, bd; ln: lane;
    dr: drive; cl: close; ct: court; cres: crescent; pl: place, platz, plaza; sq: square; ter: terrace, tce;
    hwy: highway; pkwy: parkway; cir: circle; cct: circuit; gdns: gardens; gr: grove; mt: mount; wy: way;
    n: north; s: south; e: east; w: west; ne: northeast, north east; nw: northwest, north west;
    se: southeast, south east; sw: southwest, south west;
    flat: apartment, apt, unit, suite, ste, flt, wohnung, whg, appartement; fl: floor; bldg: building
""")
NUMBER_WORDS = _short_forms("""
    1: one, first; 2: ii, two, second; 3: iii, three, third; 4: iv, four, fourth; 5: five, fifth;
    6: vi, six, sixth; 7: vii, seven, seventh; 8: viii, eight, eighth; 9: ix, nine, ninth; 10: ten, tenth;
    11: xi; 12: xii; 13: xiii; 14: xiv; 15: xv; 16: xvi; 17: xvii; 18: xviii; 19: xix; 20: xx
""")
GENERATIONS = _short_forms("jr: junior, jnr; sr: senior, snr")
MEN = _listed("mr, sir, herr, monsieur, senor, signor")
WOMEN = _listed("mrs, ms, miss, dame, frau, mme, mlle, madame, sra, srta, senora, signora")
TITLES = [*MEN, *WOMEN, *_listed("mx, dr, prof, rev, phd, md, esq")]
STOP_WORDS = _listed("""
    the, of, and, for, in, on, at, to, by, with, an, de, la, le, du, des, der, die, und, et, del, van, von
""")


@cache
def legal_forms() -> frozenset[str]:
    """The short ones that are a single word."""
    from cleanco.termdata import terms_by_country, terms_by_type

    terms = (
        words_of(term)
        for table in (terms_by_type, terms_by_country)
        for found in table.values()
        for term in found
    )
    return frozenset({words[0] for words in terms if len(words) == 1} | set(LEGAL_FORMS.values()))


@cache
def nicknames() -> list[tuple[str, str]]:
    """English given names, each with a nickname."""
    from nicknames import NickNamer

    return sorted((name, nick) for name, found in NickNamer().nickname_lookup.items() for nick in found)


@cache
def given_names() -> frozenset[str]:
    return frozenset(name for pair in nicknames() for name in pair if len(name) > 2)
