"""`components` and `one_to_one`, each a table made from another."""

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
