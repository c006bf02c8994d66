"""`components`, `clusters` and `one_to_one`, each a table made from another."""

from itertools import product

from tests.oracle.tables import Table


def components(edges):
    pairs = [row[:2] for row in edges.rows]
    nodes = list(dict.fromkeys(node for pair in pairs for node in pair if node is not None))
    group = {node: place for place, node in enumerate(nodes)}
    for pair in pairs:
        if None not in pair:
            kept, dropped = sorted(group[node] for node in pair)
            group = {node: kept if place == dropped else place for node, place in group.items()}
    rows = [(node, nodes[group[node]]) for node in nodes]
    sources = edges.columns[0].sources | edges.columns[1].sources
    return Table(edges.name, ["node", "group"], rows, [1.0] * len(rows), [sources, sources])


def clusters(edges, threshold=0.5, must_link=None, cannot_link=None):
    """None if the links contradict each other."""
    parts = [[row[:2] for row in table.rows] if table else [] for table in (edges, must_link, cannot_link)]
    nodes = list(dict.fromkeys(node for part in parts for pair in part for node in pair if node is not None))
    scored, must, cannot = (
        [None if None in pair else tuple(sorted(map(nodes.index, pair))) for pair in part] for part in parts
    )
    must, cannot = ([pair for pair in part if pair] for part in (must, cannot))
    forced = _joined(len(nodes), must, [])
    if any(forced[a] == forced[b] for a, b in cannot):
        return None
    scores = dict.fromkeys(cannot, 0.0)
    for pair, score in zip(scored, edges.scores, strict=True):
        if pair and pair[0] != pair[1] and pair not in must:
            scores[pair] = max(scores.get(pair, 0), score)
    barred = [{forced[a], forced[b]} for a, b in cannot]
    scores = {(a, b): -float("inf") if {forced[a], forced[b]} in barred else scores[a, b] for a, b in scores}
    merges = [
        pair for height, pair in _average_linkage(len(nodes), scores) if height >= threshold * (1 - 1e-8)
    ]
    group = _joined(len(nodes), must + merges, cannot)
    shown = {node for part in parts[:2] for pair in part for node in pair}
    rows = [(node, nodes[group[at]]) for at, node in enumerate(nodes) if node in shown]
    sources = edges.columns[0].sources | edges.columns[1].sources
    return Table(edges.name, ["node", "group"], rows, [1.0] * len(rows), [sources, sources])


def _joined(count, links, cannot):
    """Each node's least fellow, after the links in turn. One that would defy `cannot` is passed over."""
    group = list(range(count))
    for pair in links:
        kept, dropped = sorted(group[node] for node in pair)
        if not any({group[a], group[b]} == {kept, dropped} for a, b in cannot):
            group = [kept if place == dropped else place for place in group]
    return group


def _lot(a, b):
    word = (a << 32 | b) + 1
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ word >> shift) * factor % 2**64
    return word


def _average_linkage(count, scores):
    """Each merge's height and the two nodes that it puts side by side, highest first."""
    lines, gaps, lowest = {node: [node] for node in range(count)}, {}, dict.fromkeys(range(count), 1.0)
    live = sorted(scores)

    def mean(a, b):
        pairs = [tuple(sorted(pair)) for pair in product(lines[a], lines[b])]
        seen = [scores[pair] for pair in pairs if pair in scores]
        return max(sum(seen) / (len(seen) + 0.1 * min(len(pairs) - len(seen), 2 * len(seen))), 0)

    while live:
        means = {pair: mean(*pair) for pair in live}
        # Means within a hundredth tie, and a hash of the pair decides.
        ranks = {pair: (int(means[pair] / 0.01), _lot(*pair)) for pair in live if means[pair] >= 0.02}
        best = {node: pair for pair in sorted(ranks, key=ranks.get) for node in pair}
        renamed = {b: a for a, b in ranks if best[a] == best[b]}
        for b, a in renamed.items():
            lowest[a] = gaps[lines[a][-1], lines[b][0]] = min(means[a, b], lowest[a], lowest[b])
            lines[a] += lines.pop(b)
        ends = (sorted(renamed.get(node, node) for node in pair) for pair in live if set(pair) <= set(best))
        live = list(dict.fromkeys((a, b) for a, b in ends if a != b))
    line = [node for own in lines.values() for node in own]
    in_line = sorted(gaps, key=lambda pair: line.index(pair[0]))
    return sorted(((gaps[pair], pair) for pair in in_line), key=lambda merge: -merge[0])


def one_to_one(pairs):
    rows, scores, taken = [], [], set()
    for *row, score in sorted(pairs.scored_rows(), key=lambda scored: -scored[-1]):
        wanted = {(side, row[side]) for side in (0, 1) if row[side] is not None}
        if not wanted & taken:
            taken |= wanted
            rows.append(tuple(row))
            scores.append(score)
    return Table(pairs.name, pairs.names, rows, scores, [column.sources for column in pairs.columns])


BUILT_IN = {"components": components, "one_to_one": one_to_one}
