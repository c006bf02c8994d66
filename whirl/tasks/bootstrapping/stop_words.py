"""English function words, as `fold` spells them. Every other word is a content word."""

_BY_KIND = {
    "determiners": """a an the this that these those each every either neither some any no all both few many
        much more most less least several such other others another own same enough""",
    "pronouns": """i me my myself we us our ours ourselves you your yours yourself yourselves he him his
        himself she her hers herself it its itself they them their theirs themselves one ones who whom whose
        which what whoever whatever whichever anybody anyone anything everybody everyone everything nobody
        none nothing somebody someone something""",
    "prepositions": """about above across after against along among around as at before behind below beside
        besides between beyond by despite down during except for from in inside into near of off on onto out
        outside over per since through throughout till to toward towards under unlike until up upon via with
        within without""",
    "conjunctions": """and or nor but so yet if unless because although though while whereas whether than
        when whenever where wherever why how""",
    "auxiliaries": """am is are was were be been being have has had having do does did doing done can cannot
        could may might must shall should will would ought""",
    "contractions": """im ive youre youve youll youd hes shes weve theyre theyve theyll theyd thats theres
        whats whos isnt arent wasnt werent hasnt havent hadnt dont doesnt didnt cant couldnt shouldnt wont
        wouldnt""",
    "adverbs": """not yes also too very just only even still already again ever never always often sometimes
        here there now then thus hence therefore however otherwise instead rather quite almost perhaps maybe
        really else anyway indeed etc""",
}

STOP_WORDS = frozenset(word for words in _BY_KIND.values() for word in words.split())
